"""A tool is a typed function with a docstring. Its schema and its argument checks are derived from the function."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_type_hints

import msgspec

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json, ToolCall, ToolExample, ToolSpec
from jchatmind_tui.tools.schema import schema_of

Function = Callable[..., Any]
Effect = Literal["read", "write", "act"]
"""Reads run together, and a step's writes are approved together. Any other action runs alone."""
Kind = Literal["read", "search", "edit", "move", "delete", "execute", "think", "fetch", "other"]
"""What a front end shows a call as."""

# Other assistants' tools take these, for a human to read. Any other unknown argument may change what a call means.
_COMMENTARY = {
    *("description", "explanation", "reason", "reasoning", "rationale", "justification", "purpose", "intent"),
    *("thought", "summary", "title", "comment", "note", "instruction", "instructions"),
}
HOW_TO_ANNOTATE = "Annotate it as str, int, float, bool, list, dict or a Literal."


class DefinitionError(TypeError):
    """A function cannot be a tool."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A function that the model can call, with all that the rest of the program needs to know about it."""

    function: Function
    spec: ToolSpec
    effect: Effect
    kind: Kind = "other"
    subject: tuple[str, ...] = ()
    """The arguments that say what a call is about. If there are none, all its string arguments do."""
    file_argument: str = ""
    """The argument that holds the path of the file which a call works on, if there is one."""
    list_files: Callable[[ToolCall], list[str]] | None = None
    """Gives the paths of a call that works on several files. They are then its subject."""
    argument_aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names under which arguments are accepted, each with the argument's real name."""
    unused_arguments: tuple[str, ...] = ()
    """Arguments that other assistants' forms of this tool take, and that can be ignored safely."""
    bare_argument: str = ""
    """The argument that a model may send as plain text, in place of the JSON object."""
    is_read_only: Callable[[Json], bool] | None = None
    """Tells by a call's arguments that it is a read, whatever `effect` says."""
    name_in_rules: Callable[[ToolCall], str] | None = None
    """Gives a second name under which `deny` and `ask` rules cover a call."""
    is_for_subagents: bool = True
    argument_types: dict[str, Any] | None = None
    """The type of each parameter that the model fills in. None if the function checks its arguments itself."""
    dependencies: tuple[type, ...] = ()
    """The types of the parameters that the runtime fills in."""
    source: str = ""
    """The user's file or the MCP server that the tool comes from. Empty for a built-in tool."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def required(self) -> list[str]:
        """The names of the arguments that a call must have."""
        return list(self.spec.parameters.get("required", []))

    @property
    def signature(self) -> str:
        """The tool as the manual and error messages show it, such as `search(pattern, path?)`."""
        names = (name if name in self.required else f"{name}?" for name in self.spec.parameters.get("properties", ()))
        return f"{self.name}({', '.join(names)})"

    def make_call(self, **arguments: object) -> ToolCall:
        """A call to this tool, for when the program makes one in the model's place."""
        return ToolCall(self.name, json.dumps(arguments, ensure_ascii=False))

    def parse(self, text: str) -> Json:
        """A call's arguments, checked and converted. Raises `ToolError`, which says how to call the tool."""
        if self.bare_argument and is_bare(text):
            return {self.bare_argument: text}
        try:
            given = msgspec.json.decode(text.strip() or "{}", type=Json)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._usage_error(f"The arguments are not a JSON object ({error})") from None
        if self.argument_types is None:
            return given
        ignored = self.ignored_arguments(given)
        given = {name: value for name, value in given.items() if value is not None and name not in ignored}
        for alias, name in self.argument_aliases.items():
            if alias in given and name not in given:
                given[name] = given.pop(alias)
        problems = [f"`{name}` is missing" for name in self.required if name not in given]
        problems += [f"`{name}` is not an argument" for name in given if name not in self.argument_types]
        if problems:
            raise self._usage_error("; ".join(problems))
        return {name: self._convert(name, value, self.argument_types[name]) for name, value in given.items()}

    def ignored_arguments(self, given: Json) -> list[str]:
        """The given arguments that this tool does not take, and that only explain the call."""
        if self.argument_types is None:
            return []
        harmless = {*_COMMENTARY, *self.unused_arguments}
        return [name for name in given if name in harmless and name not in self.argument_types]

    def _convert(self, name: str, value: object, kind: Any) -> object:
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            raise self._usage_error(f"`{name}`: {error}") from None

    def _usage_error(self, problem: str) -> ToolError:
        return ToolError(f"{problem}. Nothing was run. Call it as {self.signature}.")


def is_bare(arguments: str) -> bool:
    """Whether a call's arguments are plain text, and not even an attempt at JSON."""
    return arguments.lstrip()[:1] not in ("", "{", "[", '"')


def tool(
    *,
    effect: Effect = "read",
    kind: Kind = "other",
    aliases: str = "",
    subject: tuple[str, ...] = (),
    file_argument: str = "",
    list_files: Callable[[ToolCall], list[str]] | None = None,
    argument_aliases: Mapping[str, str] | None = None,
    unused_arguments: tuple[str, ...] = (),
    bare_argument: str = "",
    example: ToolExample | None = None,
    is_read_only: Callable[[Json], bool] | None = None,
    is_for_subagents: bool = True,
) -> Callable[[Function], Tool]:
    """Make a tool of a function. `aliases` are separated by spaces, and `Tool` describes the other options.

    The runtime fills in the positional-only parameters by their types, and the model fills in the rest.
    `Annotated[int, "words"]` describes a parameter to the model.
    """

    def decorate(function: Function) -> Tool:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
        injected = [parameter for parameter in parameters if parameter.kind is parameter.POSITIONAL_ONLY]
        arguments = [parameter for parameter in parameters if parameter not in injected]
        spec = ToolSpec(
            name=function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            parameters=_parameters_schema(function.__name__, arguments, hints),
            aliases=tuple(aliases.split()),
            example=example,
        )
        return Tool(
            function=function,
            spec=spec,
            effect=effect,
            kind=kind,
            subject=subject,
            file_argument=file_argument,
            list_files=list_files,
            argument_aliases=argument_aliases or {},
            unused_arguments=unused_arguments,
            bare_argument=bare_argument,
            is_read_only=is_read_only,
            is_for_subagents=is_for_subagents,
            argument_types={parameter.name: hints[parameter.name] for parameter in arguments},
            dependencies=tuple(hints[parameter.name] for parameter in injected),
        )

    return decorate


def _parameters_schema(tool_name: str, parameters: list[inspect.Parameter], hints: dict[str, Any]) -> Json:
    schema: Json = {"type": "object", "properties": {}}
    for parameter in parameters:
        try:
            schema["properties"][parameter.name] = schema_of(hints[parameter.name])
        except (TypeError, RecursionError):
            raise DefinitionError(
                f"`{parameter.name}` of {tool_name} has a type that a model cannot send. {HOW_TO_ANNOTATE}"
            ) from None
        if parameter.default is parameter.empty:
            schema.setdefault("required", []).append(parameter.name)
    return schema
