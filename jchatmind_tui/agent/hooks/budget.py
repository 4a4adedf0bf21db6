"""What one run of the program may spend."""

from dataclasses import dataclass

from jchatmind_tui.core.events import Entry, ReplyReceived, Signal
from jchatmind_tui.core.text import dollars


@dataclass
class Budget:
    max_cost: float | None = None
    max_tokens: int | None = None
    _cost: float = 0.0
    _tokens: int = 0
    _granted_at: tuple[float, int] = (0.0, 0)

    def observe(self, entry: Entry | Signal) -> None:
        if isinstance(entry, Entry) and isinstance(entry.event, ReplyReceived) and (usage := entry.event.usage):
            self._cost += usage.cost_usd or 0.0
            self._tokens += usage.input_tokens + usage.output_tokens

    @property
    def overrun(self) -> tuple[str, str] | None:
        """What has been spent and the limit, in words, if a limit is reached."""
        cost, tokens = self._granted_at
        if self.max_cost is not None and self._cost - cost >= self.max_cost:
            return dollars(self._cost), dollars(self.max_cost)
        if self.max_tokens is not None and self._tokens - tokens >= self.max_tokens:
            return f"{self._tokens:,} tokens", f"{self.max_tokens:,} tokens"
        return None

    def grant_as_much_again(self) -> None:
        self._granted_at = self._cost, self._tokens
