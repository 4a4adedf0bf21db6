"""What the tools allow, fitted to the model."""

from dataclasses import dataclass

_MAX_CHARACTERS = 40_000


@dataclass
class ToolLimits:
    context_window: int | None = None
    search_seconds: float = 20.0
    doubts_rewrites: bool = False
    """For a model that may send the one changed line as the whole file."""

    is_embedded: bool = False
    """That model loses the indentation behind a line number, and sends an addition as the whole file."""

    @property
    def characters(self) -> int:
        """At worst a character is a token; for code, this is about a sixth of the window."""
        return min(_MAX_CHARACTERS, self.context_window // 2) if self.context_window else _MAX_CHARACTERS

    def fitted(self, text: str) -> str:
        if (over := len(text) - self.characters) <= 0:
            return text
        return f"{text[: self.characters]}\n[{over:,} more characters did not fit.]"
