"""Saving tokens when the model reads a file again."""

from dataclasses import dataclass

from jchatmind_tui.agent.context.history import History
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import ToolOutput


@dataclass
class RepeatedReadHook(Hook):
    """Replaces the text of a file with a short note, if the same text is still in the context."""

    history: History

    async def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        view = output.viewed
        if view and self.history.still_shows(view, output.text):
            return ToolOutput(f"{view.name} is unchanged since you read it above. Use that text.", "unchanged", view)
        return output
