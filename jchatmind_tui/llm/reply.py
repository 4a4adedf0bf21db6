"""A reply under construction. Each wire format adds its stream to a `ReplyBuilder`."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

import msgspec

from jchatmind_tui.core.events import Delta
from jchatmind_tui.core.messages import AssistantMessage, Json, Reasoning, ToolCall, Usage
from jchatmind_tui.core.text import well_formed
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.thinking import ThinkSplitter, split_at_lone_closer

LENGTH = "length"
MAX_CHARACTERS = 2_000_000
MAX_CALLS = 1000


@dataclass
class OpenCall:
    """A tool call that is still being received."""

    provider_id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: Json | None = None


class ReplyBuilder:
    """Collects the streamed text, reasoning and tool calls of one reply."""

    def __init__(self) -> None:
        self.calls: list[OpenCall] = []
        self.reasoning_source = ""
        self.reasoning_opaque: list[Json] = []
        self.finish_reason = ""
        self.usage: Usage | None = None
        self.complete = False
        """Whether the server marked the end. If not, the connection was cut."""
        self.closed = False
        """Whether the server said that nothing more will come."""
        self._splitter = ThinkSplitter()
        self._pieces: dict[str, list[str]] = {"text": [], "reasoning": [], "call": []}
        self._pending: list[Delta] = []
        self._characters = 0
        self._has_begun = False

    def add_text(self, text: str) -> None:
        self._add(self._splitter.feed(text))

    def add_reasoning(self, text: str, source: str) -> None:
        self.reasoning_source = self.reasoning_source or source
        self._add([Delta("reasoning", text)])

    def open_call(self) -> OpenCall:
        """Start a new tool call in the reply."""
        if len(self.calls) == MAX_CALLS:
            raise ProviderError("too_long", f"The reply passed the limit of {MAX_CALLS:,} calls.")
        self.calls.append(OpenCall())
        return self.calls[-1]

    def add_arguments(self, call: OpenCall, text: str) -> None:
        call.arguments.append(text)
        self._add([Delta("call", text, str(call.name))])

    def finish(self, reason: str = "") -> None:
        """Mark the reply as complete. Usage may still follow."""
        self.complete = True
        if reason and self.finish_reason != LENGTH:
            self.finish_reason = str(reason)

    def close(self, reason: str = "") -> None:
        """Mark the reply as complete, with nothing more to come."""
        self.finish(reason)
        self.closed = True

    def take_deltas(self) -> list[Delta]:
        """The new deltas, joined by kind. The very first stays apart, to tell a stream from a whole reply."""
        pending = self._pending
        self._pending = []
        first = [pending.pop(0)] if pending and not self._has_begun else []
        self._has_begun |= bool(first)
        runs = groupby(pending, key=attrgetter("channel", "tool"))
        return first + [Delta(channel, "".join(delta.text for delta in run), tool) for (channel, tool), run in runs]

    def message(self, origin: str) -> AssistantMessage:
        """The finished message. Its types are checked here, since the readers pass on what the server sent."""
        try:
            return msgspec.convert(msgspec.to_builtins(self._assembled(origin)), AssistantMessage)
        except (TypeError, AttributeError, msgspec.ValidationError) as error:
            raise ProviderError("malformed", f"A part of the reply has the wrong type ({error}).") from error

    def _assembled(self, origin: str) -> AssistantMessage:
        """Flush any held-back text and build the message, with its reasoning separated from its answer."""
        self._add(self._splitter.finish())
        text, thought = (well_formed("".join(self._pieces[channel])) for channel in ("text", "reasoning"))
        if not thought:
            thought, text = split_at_lone_closer(text)
        thought = thought if self.reasoning_source else thought.strip()
        reasoning = Reasoning(thought, self.reasoning_source, tuple(self.reasoning_opaque))
        return AssistantMessage(text.strip("\n").rstrip(), reasoning, self._finished_calls(), origin)

    def _add(self, deltas: list[Delta]) -> None:
        """Add the deltas to the reply and queue them for display. Raise ProviderError if the reply grows too long."""
        for delta in deltas:
            if not isinstance(delta.text, str):
                raise TypeError(delta.text)
            self._pending.append(delta)
            self._pieces[delta.channel].append(delta.text)
            self._characters += len(delta.text)
        if self._characters > MAX_CHARACTERS:
            raise ProviderError("too_long", f"The reply passed the limit of {MAX_CHARACTERS:,} characters.")

    def _finished_calls(self) -> tuple[ToolCall, ...]:
        """The non-empty calls, with repeated ids cleared. The last is marked cut off if the output limit was hit."""
        calls: list[ToolCall] = []
        for call in self.calls:
            if not (call.provider_id or call.name or any(call.arguments)):
                continue
            repeated_id = any(other.provider_id == call.provider_id for other in calls)
            calls.append(
                ToolCall(
                    name=well_formed(call.name),
                    arguments=well_formed("".join(call.arguments)),
                    provider_id="" if repeated_id else well_formed(call.provider_id),
                    # Even if it parses: some servers close the braces of a call that they cut.
                    cut_off=self.finish_reason == LENGTH and call is self.calls[-1],
                    opaque=call.opaque,
                )
            )
        return tuple(calls)
