"""How large the model's window is, and how much of it a prompt takes by the provider's count."""

from dataclasses import dataclass

from jchatmind_tui.core.events import Noticed, RequestFailed, repair
from jchatmind_tui.core.messages import Prompt, Usage
from jchatmind_tui.core.model import ModelFacts
from jchatmind_tui.llm.errors import window_in
from jchatmind_tui.llm.tokens import prompt_bytes, prompt_tokens

_MAX_SCALE = 1.6
_MAX_RESERVED = 16_000
_MIN_GUESSED_WINDOW = 4096
_MIN_TOKENS_TO_DETECT_CUT = 1000


@dataclass
class ContextWindow:
    """The size of a model's context window, from the settings, from the server and from its errors."""

    setting: int | None = None
    max_tokens: int | None = None
    facts: ModelFacts | None = None
    """What the server reports about the model. None until it has been asked."""
    _learned: int | None = None
    _last: tuple[Prompt, int] | None = None
    _has_warned: bool = False

    @property
    def size(self) -> int | None:
        """The window in tokens, or None if it is unknown."""
        reported = self.facts.window if self.facts else None
        # The user's setting overrules what a server says, except where the server would silently cut the prompt.
        hard_limit = reported if self.facts and self.facts.cuts_long_prompts else None
        return min(filter(None, (self.setting or reported, hard_limit, self._learned)), default=None)

    @property
    def output_cap(self) -> int:
        """The output cap that a request has, unless it is lowered to fit. 0 if it has none."""
        return self.max_tokens or (self.facts.output_cap if self.facts else None) or 0

    @property
    def budget(self) -> int | None:
        """The maximum tokens for a prompt, leaving room for the reply."""
        size = self.size
        if size is None:
            return None
        return size - min(max(self.max_tokens or 0, min(size // 5, _MAX_RESERVED)), size // 2)

    def measure(self, prompt: Prompt) -> int:
        """A prompt's estimated tokens, scaled to the provider's last count. Slow at first, so call it in a thread."""
        now = prompt_tokens(prompt)
        then, counted = (prompt_tokens(self._last[0]), self._last[1]) if self._last else (1, 0)
        # A count far below ours is of a prompt that was cut, or of its uncached part alone.
        if counted < 0.6 * then:
            return now
        # What a larger vocabulary cannot explain is the server's own preamble, which does not grow.
        return round(counted + min(counted / then, _MAX_SCALE) * (now - then))

    def surely_fits(self, prompt: Prompt) -> bool:
        """Whether a prompt's size in bytes already proves that it fits, with no need to count tokens."""
        if self.size is None or self.budget is None:
            return True
        at_most = prompt_bytes(prompt) + (self._last[1] if self._last else 0)
        return at_most <= min(self.budget, self.size - self.output_cap)

    def note_usage(self, prompt: Prompt, usage: Usage) -> Noticed | None:
        """Remember the provider's token count. Returns a warning if the server has silently cut the prompt."""
        if usage.estimated:
            return None
        self._last = (prompt, usage.input_tokens)
        counted = usage.input_tokens
        is_known_to_cut = bool(self.facts and self.facts.cuts_long_prompts)
        if self._has_warned or counted < 256 or prompt_bytes(prompt) < max(5 * counted, 4 * _MIN_TOKENS_TO_DETECT_CUT):
            return None
        sent = prompt_tokens(prompt)
        if counted > (0.7 if is_known_to_cut else 0.5) * sent or sent < _MIN_TOKENS_TO_DETECT_CUT:
            return None
        self._has_warned = True
        return Noticed("ollama_truncated" if is_known_to_cut else "truncated", {"sent": sent, "counted": counted})

    def note_overflow(self, prompt: Prompt, failure: RequestFailed) -> Noticed:
        """Lower the window size after an overflow: to the number in the error, or else to the size that was sent."""
        guess = window_in(failure.message) or max(self.measure(prompt), _MIN_GUESSED_WINDOW)
        self._learned = min(guess, self.size or guess)
        return repair("overflowed", window=self._learned)
