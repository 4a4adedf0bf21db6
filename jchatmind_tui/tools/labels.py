"""What a front end shows of a call. It comes from the tool's own metadata, so it is the same live and in a replay."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.wording import describe_arguments

if TYPE_CHECKING:
    from jchatmind_tui.tools.definition import Kind, Tool


class CallLabel(NamedTuple):
    """The kind and the subject of a tool call, for display."""

    kind: "Kind"
    subject: str
    """The arguments that say what the call is about, on one line."""
    files: tuple[str, ...] = ()
    """The paths of the files that the call works on, as the model wrote them."""

    @property
    def file(self) -> str:
        """The first of the files, or an empty string."""
        return self.files[0] if self.files else ""


def label_of(call: ToolCall) -> CallLabel:
    """The label of any call, also of one to a tool that is not built in or does not exist."""
    tool = _built_in_tools().get(call.name)
    if tool is None:
        return CallLabel("other", describe_arguments(call))
    if tool.list_files:
        files = tool.list_files(call)
        return CallLabel(tool.kind, one_line(", ".join(files), 120), tuple(files))
    file = call.text_argument(tool.file_argument)
    return CallLabel(tool.kind, describe_arguments(call, tool.subject), (file,) if file else ())


def command_of(call: ToolCall) -> str:
    """The whole text of the shell command that a call runs. Empty if it runs none."""
    return call.text_argument("command").strip() if label_of(call).kind == "execute" else ""


def describe_call(call: ToolCall) -> str:
    """A call on one line: its tool's name and its subject."""
    return f"{call.name} {label_of(call).subject}".strip()


@cache
def _built_in_tools() -> dict[str, "Tool"]:
    # The screen imports this module, and draws its first frame before the tools are loaded.
    from jchatmind_tui.tools.builtin import BUILT_IN
    from jchatmind_tui.tools.mcp.resources import read_mcp_resource

    return {tool.name: tool for tool in (*BUILT_IN, read_mcp_resource)}
