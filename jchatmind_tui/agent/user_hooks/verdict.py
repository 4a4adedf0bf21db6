"""What hooks have decided, read from their exit statuses and their JSON output. No I/O."""

import json
from dataclasses import dataclass, field

from jchatmind_tui.agent.user_hooks.process import Finished
from jchatmind_tui.config.hooks import HookEvent
from jchatmind_tui.core.messages import Json, dig
from jchatmind_tui.core.text import well_formed

MAX_CHARACTERS = 10_000
BLOCKS = 2
"""The exit status with which a hook blocks."""

_PLAIN_TEXT_IS_CONTEXT = ("UserPromptSubmit", "SessionStart")
_NO_REASON = "It gave no reason."


@dataclass
class Verdict:
    """The decisions of the hooks of one event. Each list has an entry for each hook that decided so."""

    blocks: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)
    allows: bool = False
    new_input: Json | None = None
    context: list[str] = field(default_factory=list)
    """What to tell the model."""
    messages: list[str] = field(default_factory=list)
    """What to tell the user."""
    stops_turn: bool = False

    def __iadd__(self, other: "Verdict") -> "Verdict":
        self.blocks += other.blocks
        self.asks += other.asks
        self.allows |= other.allows
        self.new_input = other.new_input or self.new_input
        self.context += other.context
        self.messages += other.messages
        self.stops_turn |= other.stops_turn
        return self

    @property
    def reason(self) -> str:
        """Why the hooks block."""
        return "\n".join(self.blocks)


def verdict_of(event: HookEvent, finished: Finished) -> Verdict:
    """What one hook has decided. Raises `ValueError` if its output begins as JSON and is not."""
    if finished.status == BLOCKS:
        return Verdict(blocks=[cut(finished.stderr) or _NO_REASON])
    if finished.status != 0:
        return Verdict()
    if not finished.stdout.startswith("{"):
        return Verdict(context=_some(finished.stdout) if event in _PLAIN_TEXT_IS_CONTEXT else [])
    try:
        return _from_json(json.loads(finished.stdout))
    except RecursionError:
        raise ValueError("It is nested too deeply") from None


def _from_json(output: Json) -> Verdict:
    own = output.get("hookSpecificOutput")
    # `approve` and `block` at the top are the older words for `allow` and `deny`.
    decision = dig(own, "permissionDecision") or output.get("decision")
    reason = _some(dig(own, "permissionDecisionReason") or output.get("reason"))
    new_input = dig(own, "updatedInput")
    stops_turn = output.get("continue") is False
    return Verdict(
        blocks=(reason or [_NO_REASON]) if decision in ("deny", "block") else [],
        asks=(reason or [""]) if decision in ("ask", "defer") else [],
        allows=decision in ("allow", "approve"),
        new_input=new_input if isinstance(new_input, dict) else None,
        context=_some(dig(own, "additionalContext")),
        messages=_some(output.get("systemMessage")) + (_some(output.get("stopReason")) if stops_turn else []),
        stops_turn=stops_turn,
    )


def _some(value: object) -> list[str]:
    return [cut(str(value))] if value else []


def cut(text: str) -> str:
    """A hook's text, cut to the most that is passed on."""
    return well_formed(text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}…")
