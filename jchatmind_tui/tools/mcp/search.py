"""With many MCP tools, the model gets two in their place: one finds a tool, and one calls it.

Only the model sees the second. Its calls are unwrapped as they arrive, and wrapped again in each prompt. So the log,
the rules, the hooks and the user all have the real tool, and the list of tools in the prompt never changes.
"""

import dataclasses
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby

from msgspec.structs import replace

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import (
    AssistantMessage,
    Json,
    Message,
    Prompt,
    ToolCall,
    ToolResult,
    schema_text,
)
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted, one_line
from jchatmind_tui.knowledge.retrieval.terms import indexed, match_expression
from jchatmind_tui.tools.definition import Tool, tool
from jchatmind_tui.tools.limits import ToolLimits

FIND_TOOLS = "find_mcp_tools"
_MAX_OFFERED_TOOLS = 40
_MAX_OFFERED_TOKENS = 5000
_TOKENS_ALWAYS_OFFERED = 1000
_SHARE_OF_WINDOW = 0.1
# Counting tokens needs a vocabulary, which is too slow to load on the event loop.
_BYTES_PER_TOKEN = 4
_MAX_OVERVIEW_CHARACTERS = 1200
_MAX_DEFINITIONS = 5
_MAX_QUERY_CHARACTERS = 1000
_NAME_WEIGHT = 4


@tool(effect="act")
def call_mcp_tool(name: str, arguments: dict[str, object] | None = None) -> str:
    """Call a tool that find_mcp_tools has shown, with its arguments."""
    raise ToolError(f"{name!r} is not the name of a tool. Find one with {FIND_TOOLS}.")


def are_too_many(tools: Sequence[Tool], window: int | None) -> bool:
    """Whether these tools would take too much of a prompt, for a model with this context window."""
    share = window * _SHARE_OF_WINDOW if window else _MAX_OFFERED_TOKENS
    max_tokens = min(max(share, _TOKENS_ALWAYS_OFFERED), _MAX_OFFERED_TOKENS)
    tokens = len(schema_text(one.spec for one in tools).encode()) / _BYTES_PER_TOKEN
    return len(tools) > _MAX_OFFERED_TOOLS or tokens > max_tokens


def search_tools(tools: Sequence[Tool]) -> list[Tool]:
    """The two tools that stand in for these."""

    @tool()
    def find_mcp_tools(limits: ToolLimits, /, query: str) -> ToolOutput:
        """Get the definitions of more tools, by keywords or names. Then use call_mcp_tool. These servers have them:"""
        return _findings(tools, query[:_MAX_QUERY_CHARACTERS], limits)

    spec = find_mcp_tools.spec
    spec = replace(spec, description=f"{spec.description}\n{_overview(tools, _MAX_OVERVIEW_CHARACTERS)}")
    return [dataclasses.replace(find_mcp_tools, spec=spec), call_mcp_tool]


def unwrapped(message: AssistantMessage) -> AssistantMessage:
    """The reply with each use of `call_mcp_tool` replaced by the call that it stands for."""
    return replace(message, calls=tuple(map(_unwrapped_call, message.calls)))


def wrapped(prompt: Prompt) -> Prompt:
    """The prompt with its calls to hidden tools as uses of `call_mcp_tool`, since a model copies what it sees."""
    offered = {spec.name for spec in prompt.tools}
    if call_mcp_tool.name not in offered:
        return prompt

    def wrap(call: ToolCall) -> ToolCall:
        if call.name in offered or "__" not in call.name:
            return call
        arguments = {"name": call.name, "arguments": call.parsed_arguments() or {}}
        return replace(call, name=call_mcp_tool.name, arguments=json.dumps(arguments, ensure_ascii=False))

    def wrap_in(message: Message) -> Message:
        match message:
            case AssistantMessage():
                return replace(message, calls=tuple(map(wrap, message.calls)))
            case ToolResult():
                return replace(message, call=wrap(message.call))
        return message

    return replace(prompt, messages=tuple(map(wrap_in, prompt.messages)))


def _unwrapped_call(call: ToolCall) -> ToolCall:
    if call.name != call_mcp_tool.name:
        return call
    given: Json = call.parsed_arguments() or {}
    name = given.pop("name", None)
    if not (isinstance(name, str) and name.isascii() and name.replace("-", "_").isidentifier()):
        return call
    # Some models put the arguments beside the name, and some send them as a string of JSON.
    arguments = given.get("arguments", given) or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return replace(call, name=name, arguments=text)


def _overview(tools: Sequence[Tool], characters: int) -> str:
    """A line for each server, with as many names of its tools as fit in its share of `characters`."""
    servers = [
        (prefix, [one.name.partition("__")[2] for one in own])
        for prefix, own in groupby(tools, key=lambda one: one.name.partition("__")[0])
    ]
    share = max(characters // len(servers), 1)
    return "\n".join(f"{prefix} ({len(names)}): {one_line(', '.join(names), share)}" for prefix, names in servers)


def _findings(tools: Sequence[Tool], query: str, limits: ToolLimits) -> ToolOutput:
    """The definitions of the tools that match best, and the names of the other matches."""
    found = _ranked(tools, query)
    if not found:
        text = f"No tool matches. Search for one of these names:\n{_overview(tools, limits.characters // 2)}"
        return ToolOutput(limits.truncate(text), counted(0, "tool"))
    lines = [_definition(found[0])]
    for definition in map(_definition, found[1:_MAX_DEFINITIONS]):
        if sum(map(len, lines)) + len(definition) > limits.characters // 2:
            break
        lines.append(definition)
    summary = counted(len(lines), "tool")
    if others := [one.name for one in found[len(lines) :]]:
        lines.append(f"Other matches: {one_line(', '.join(others), _MAX_OVERVIEW_CHARACTERS)}")
    return ToolOutput(limits.truncate("\n".join(lines)), summary)


def _definition(one: Tool) -> str:
    # The parameters come first, so that a cut falls in the description.
    fields = {"name": one.name, "parameters": one.spec.parameters, "description": one.spec.description}
    return json.dumps(fields, ensure_ascii=False)


def _ranked(tools: Sequence[Tool], query: str) -> list[Tool]:
    """The tools that have any of the query's words, the best first. One that it names exactly is the best."""
    expression = match_expression(query)
    if not expression:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE tools USING fts5(name, about, tokenize='porter unicode61')")
        for row, one in enumerate(tools):
            about = " ".join([one.spec.description, *one.spec.parameters.get("properties", ())])
            index.execute(
                "INSERT INTO tools(rowid, name, about) VALUES (?, ?, ?)", (row, *map(indexed, (one.name, about)))
            )
        statement = f"SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, {_NAME_WEIGHT}, 1)"
        found = [tools[row] for (row,) in index.execute(statement, (expression,))]
    words = query.replace(",", " ").split()
    return sorted(found, key=lambda one: (one.name not in words, one.name.partition("__")[2] not in words))
