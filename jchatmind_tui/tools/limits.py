"""What the tools allow, fitted to the model."""

from dataclasses import dataclass

_MAX_CHARACTERS = 40_000


@dataclass
class ToolLimits:
    """Limits on the size and form of tool output, set for the model in use."""

    context_window: int | None = None
    search_seconds: float = 20.0
    line_numbers: bool = True

    @property
    def characters(self) -> int:
        """The longest output of one call. For code, this is about a sixth of the context window."""
        return min(_MAX_CHARACTERS, self.context_window // 2) if self.context_window else _MAX_CHARACTERS

    def truncate(self, text: str) -> str:
        """The text, cut to the longest output if need be, with a note of how much is missing."""
        excess = len(text) - self.characters
        return text if excess <= 0 else f"{text[: self.characters]}\n[{excess:,} more characters did not fit.]"
