"""While a text-protocol reply streams, sends its thought to the trace and only its answer to the conversation.

This is only for display. The reply is parsed when it is complete.
"""

from jchatmind_tui.core.events import Delta
from jchatmind_tui.llm.textcalls.labelled import sections_of

_MAX_UNLABELLED_CHARACTERS = 240
"""After this many characters with no sign of a call, unlabelled text is taken for the answer."""
_MAX_THOUGHT_CHARACTERS = 8000


class StreamRouter:
    """Sorts the pieces of a streaming text-protocol reply into reasoning, call and answer."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._text = ""
        self._answering = self._calling = False

    def feed(self, piece: str) -> list[Delta]:
        """Label a streamed piece as reasoning, call or answer. The first answer delta may repeat earlier pieces."""
        if self._answering or self._calling:
            return [Delta("text" if self._answering else "call", piece)]
        self._text += piece
        sections = sections_of(self._text)
        answer = next((section for section in sections if section.kind == "answer"), None)
        before_answer = self._text[: answer.start] if answer else self._text
        self._calling = "{" in before_answer or len(self._text) > _MAX_THOUGHT_CHARACTERS
        if self._calling:
            return [Delta("call", piece)]
        if answer and self._text[answer.body_start :].strip("* \n"):
            self._answering = True
            return [Delta("text", self._text[answer.body_start :].lstrip())]
        if not sections and len(self._text) > _MAX_UNLABELLED_CHARACTERS:
            self._answering = True
            return [Delta("text", self._text)]
        return [Delta("reasoning", piece)]
