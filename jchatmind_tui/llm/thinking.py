"""Reasoning that a server left in the content, between `<think>` tags."""

import re

from jchatmind_tui.core.events import Delta

_TAGS = {"<think>": "</think>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_LONE_CLOSER = re.compile(r"(?<![ `'\"])</think>")


def held_back(text: str, markers: tuple[str, ...]) -> int:
    """The length of the end of `text` that might turn out to begin one of the markers."""
    longest = min(len(text), max(map(len, markers)))
    return next((n for n in range(longest, 0, -1) if any(m.startswith(text[-n:]) for m in markers)), 0)


class ThinkSplitter:
    """Sorts content into reasoning and text as it streams. Only an opener at the very start counts."""

    def __init__(self) -> None:
        self._held = ""
        self._decided = False
        self._closer = ""
        self._backticks = 0

    def feed(self, piece: str) -> list[Delta]:
        """The reasoning and text that this piece settles. What may be part of a tag is held back."""
        self._held += piece
        if not self._decided:
            start = self._held.lstrip()
            if opener := next((tag for tag in _TAGS if start.startswith(tag)), ""):
                self._held = start.removeprefix(opener)
                self._closer = _TAGS[opener]
            elif any(tag.startswith(start) for tag in _TAGS):
                return []
            self._decided = True
        if not self._closer:
            return self.finish()
        for closer in re.finditer(re.escape(self._closer), self._held):
            thought = self._held[: closer.start()]
            quoted = thought.endswith("`") and (self._backticks + thought.count("`")) % 2
            if not quoted:
                self._held = self._held[closer.end() :]
                self._closer = ""
                return [Delta("reasoning", thought), *self.finish()]
        ready = len(self._held) - held_back(self._held, (self._closer, f"`{self._closer}"))
        thought = self._held[:ready]
        self._held = self._held[ready:]
        self._backticks += thought.count("`")
        return [Delta("reasoning", thought)] if thought else []

    def finish(self) -> list[Delta]:
        """Return the text that is still held back."""
        rest = self._held
        self._held = ""
        return [Delta("reasoning" if self._closer else "text", rest)] if rest else []


def split_at_lone_closer(text: str) -> tuple[str, str]:
    """Reasoning and answer, where the chat template supplied the opener and only the closer shows."""
    closer = _LONE_CLOSER.search(text)
    before = text[: closer.start()] if closer else ""
    if not closer or "<think>" in before or before.count("`") % 2:
        return "", text
    return before, text[closer.end() :]
