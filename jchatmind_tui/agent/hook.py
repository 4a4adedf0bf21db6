"""The points at which a feature can take part in the agent loop."""

from dataclasses import dataclass

from jchatmind_tui.core.events import Noticed, ReplyReceived, TurnOutcome
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput


@dataclass(frozen=True)
class Stop:
    """A hook's decision to end the turn."""

    outcome: TurnOutcome
    notice: Noticed | None = None
    """What to tell the user. By default, what the turn has done so far."""


@dataclass(frozen=True)
class Continue:
    """A hook's decision that the model must go on, although it has answered."""

    message: str = ""
    """What to tell the model. Empty if the hook has already put something new into its context."""


class Hook:
    """A feature that plugs into the loop. Override the methods that it needs: by default they change nothing.

    An agent calls its hooks in order. The first `Stop` or `Continue` decides, and later hooks are not asked.
    """

    async def before_request(self) -> Stop | None:
        """Called before each request for a step."""
        return None

    async def before_call(self, call: ToolCall) -> ToolCall:
        """Return the call to run, perhaps with other arguments. Raise `ToolError` to refuse it."""
        return call

    async def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        """Return the output that the model gets. Calls that failed or were denied come here too."""
        return output

    async def before_answer(self, reply: ReplyReceived) -> Continue | None:
        """Called when the model has replied with no tool call, which would end the turn."""
        return None
