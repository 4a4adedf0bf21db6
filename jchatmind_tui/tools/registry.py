"""A tool is a typed function with a docstring. Its schema and its argument checks are derived."""

import asyncio
import contextlib
import inspect
import threading
import types
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Json, ToolCall, ToolSpec
from jchatmind_tui.core.proposals import Changes, Command, Memo, Proposal, ToolOutput

Effect = Literal["read", "write", "act"]
"""Reads run together, and a step's writes are approved together. Any other action runs alone."""

_EFFECTS: dict[object, Effect] = {Changes: "write", Command: "act", Memo: "act"}
# Other assistants' tools take these, for a human to read. Any other unknown argument may change what a call means.
_COMMENTARY = {
    *("description", "explanation", "reason", "reasoning", "rationale", "justification", "purpose", "intent"),
    *("thought", "summary", "title", "comment", "note", "instruction", "instructions"),
}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array"}


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    spec: ToolSpec
    effect: Effect
    arguments: dict[str, Any] | None
    """The type of each parameter that the model fills in. None if the function checks them itself."""
    needs: dict[str, type]
    """The type of each parameter that the runtime fills in."""
    source: str = ""
    """Whose code it is, if not ours. Such a tool cannot propose, so unless it only reads, the call itself is."""
    only_reads: Callable[[Json], bool] = lambda _: False
    """Whether a call with these arguments is a read, whatever the tool's other calls are."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    @property
    def required(self) -> list[str]:
        return list(self.spec.parameters.get("required", []))

    @property
    def signature(self) -> str:
        names = (name if name in self.required else f"{name}?" for name in self.spec.parameters.get("properties", ()))
        return f"{self.spec.name}({', '.join(names)})"

    def parse(self, text: str) -> Json:
        """A call's arguments, checked and converted. Raises `ToolError`, saying how to call it."""
        given = self._decode(text)
        if self.arguments is None:
            return given
        ignored = self.ignored_arguments(text)
        given = {name: value for name, value in given.items() if value is not None and name not in ignored}
        problems = [f"`{name}` is missing" for name in self.required if name not in given]
        problems += [f"`{name}` is not an argument" for name in given if name not in self.arguments]
        if problems:
            raise self._misuse("; ".join(problems))
        return {name: self._convert(name, value, self.arguments[name]) for name, value in given.items()}

    def ignored_arguments(self, text: str) -> list[str]:
        """The arguments of a call that the tool does not take, and that only explain the call."""
        if self.arguments is None:
            return []
        return [name for name in self._decode(text) if name in _COMMENTARY and name not in self.arguments]

    def _decode(self, text: str) -> Json:
        try:
            return msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._misuse(f"The arguments are not a JSON object ({error})") from None

    def _convert(self, name: str, value: object, kind: Any) -> object:
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            raise self._misuse(f"`{name}`: {error}") from None

    def _misuse(self, problem: str) -> ToolError:
        return ToolError(f"{problem}. Nothing was run. Call it as {self.signature}.")


def tool(function: Callable[..., Any]) -> Tool:
    """Make a tool of a function.

    Parameters of a JSON type come from the model; `Annotated[int, "words"]` describes one. The
    runtime supplies any other by its type. Its return type says whether it reads, writes or acts.
    """
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    properties = {name: schema for name in parameters if (schema := _schema(hints[name]))}
    required = [name for name in properties if parameters[name].default is inspect.Parameter.empty]
    return Tool(
        function,
        ToolSpec(function.__name__, " ".join((function.__doc__ or "").split()), _object(properties, required)),
        effect=_EFFECTS.get(hints.get("return"), "read"),
        arguments={name: hints[name] for name in properties},
        needs={name: hints[name] for name in parameters if name not in properties},
    )


def _object(properties: Mapping[str, Json | None], required: list[str]) -> Json:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _schema(hint: Any) -> Json | None:
    """Only the few keywords that every provider accepts. Optional is said by not being required."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        described = _schema(inner[0])
        return described and described | {"description": inner[1]}
    if origin in (Union, types.UnionType):
        return _schema(next(option for option in inner if option is not types.NoneType))
    if origin is Literal:
        return {"type": _JSON_TYPES[type(inner[0])], "enum": list(inner)}
    if list in (origin, hint):
        return {"type": "array", "items": (_schema(inner[0]) if inner else None) or {}}
    if isinstance(hint, type) and issubclass(hint, msgspec.Struct) and hint is not ToolCall:
        fields = msgspec.structs.fields(hint)
        return _object({f.name: _schema(f.type) for f in fields}, [f.name for f in fields if f.required])
    return {"type": _JSON_TYPES[origin or hint]} if (origin or hint) in _JSON_TYPES else None


class ToolRegistry:
    """The tools that can be called, and what they need."""

    def __init__(self, tools: Iterable[Tool], supplies: Iterable[object]) -> None:
        self.tools: Mapping[str, Tool] = {}
        self.stock(tools)
        self.supplies = list(supplies)

    def stock(self, tools: Iterable[Tool]) -> None:
        self.tools = {tool.spec.name: tool for tool in tools}

    def effect_of(self, call: ToolCall) -> Effect:
        if not (tool := self.tools.get(call.name)):
            return "read"
        with contextlib.suppress(ToolError):
            return "read" if tool.effect == "act" and tool.only_reads(tool.parse(call.arguments)) else tool.effect
        return tool.effect

    def ignored_arguments(self, call: ToolCall) -> list[str]:
        with contextlib.suppress(KeyError, ToolError):
            return self.tools[call.name].ignored_arguments(call.arguments)
        return []

    def resolve(self, call: ToolCall) -> tuple[Tool, Json]:
        if call.cut_off:
            raise ToolError(
                "This call was cut off by the output limit, so it was not run. "
                "Send less at once: a smaller edit, or a file in several parts."
            )
        if not (tool := self.tools.get(call.name)):
            raise ToolError(f"There is no tool {call.name!r}. Use one of: {', '.join(self.tools)}.")
        return tool, tool.parse(call.arguments)

    async def run(self, call: ToolCall, *supplies: object) -> ToolOutput | Proposal:
        """`supplies` stand in for the usual ones of their type. Every failure is a `ToolError`."""
        tool, arguments = self.resolve(call)
        by_type = {type(supply): supply for supply in (call, *self.supplies, *supplies)}
        arguments |= {name: by_type[kind] for name, kind in tool.needs.items()}
        try:
            if inspect.iscoroutinefunction(tool.function):
                result = await tool.function(**arguments)
            else:
                result = await _in_a_thread(lambda: tool.function(**arguments))
        except ToolError:
            raise
        except (Exception, SystemExit) as error:
            raise ToolError(
                f"{call.name} failed: {type(error).__name__}: {error}. Check the arguments, or try another way."
            ) from error
        if isinstance(result, ToolOutput | Proposal):
            return result
        return ToolOutput(result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode())


async def _in_a_thread(work: Callable[[], Any]) -> Any:
    """Not `asyncio.to_thread`: the program waits for those threads at its exit, and a user's tool may hang."""
    future: Future[Any] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
