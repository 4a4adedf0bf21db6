"""Leaving out of the prompt what a model cannot take, so that one picture or one odd tool never ends a conversation."""

import re

from msgspec.structs import replace

from jchatmind_tui.core.events import Noticed, RequestFailed
from jchatmind_tui.core.messages import AssistantMessage, Image, Message, Prompt, images_in, parts_of

MAX_TOOLS = 128
"""Most providers refuse a request with more."""

_NOT_SEEN = "[An image is left out here, since you cannot see images. Say so, and do not guess what it shows.]"
_TOOL_INDEX = re.compile(r"(?:tools\[0\]\.function_declarations|tools)[.\[](\d{1,4})")


def image_count(prompt: Prompt) -> int:
    """How many pictures a prompt holds."""
    others = (message for message in prompt.messages if not isinstance(message, AssistantMessage))
    return sum(len(images_in(message.content)) for message in others)


def without_images(prompt: Prompt) -> Prompt:
    """The prompt with a line of text in place of each picture."""
    return replace(prompt, messages=tuple(map(_without_images, prompt.messages)))


def _without_images(message: Message) -> Message:
    if isinstance(message, AssistantMessage) or not images_in(message.content):
        return message
    parts = (_NOT_SEEN if isinstance(part, Image) else part for part in parts_of(message.content))
    return replace(message, content=tuple(parts))


def refused_tools(prompt: Prompt, failure: RequestFailed) -> tuple[list[str], Noticed] | None:
    """The tools over which a provider refused a prompt, and what to tell the user. None if no tool was the cause."""
    names = [tool.name for tool in prompt.tools]
    if failure.kind == "bad_request" and len(names) > MAX_TOOLS and str(MAX_TOOLS) in failure.message:
        excess = names[MAX_TOOLS:]
        return excess, Noticed("tools_cut", {"count": len(excess), "first": excess[0]})
    name = _tool_named_in(failure.message, names) if failure.kind == "bad_schema" else None
    return ([name], Noticed("tool_left_out", {"name": name, "reason": failure.message})) if name else None


def _tool_named_in(message: str, names: list[str]) -> str | None:
    """The tool that an error names, in quotes or by its place in the list."""
    if quoted := re.search(r"function '([^']+)'", message):
        return quoted[1] if quoted[1] in names else None
    place = _TOOL_INDEX.search(message)
    return names[int(place[1])] if place and int(place[1]) < len(names) else None
