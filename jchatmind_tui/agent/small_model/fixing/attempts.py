"""The ways in which a small model is asked for a fix. Each finds bugs that the others miss.

All the prompts open with the test, so that the server reads it only once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from jchatmind_tui.agent.small_model.code_blocks import code_in
from jchatmind_tui.agent.small_model.fixing.suspects import Excerpt, Suspect
from jchatmind_tui.agent.small_model.sources import Source
from jchatmind_tui.core.messages import Prompt, UserMessage

_SYSTEM = "You fix bugs in code."
# A model that is let go on talks about its code at length. Its opening fence names a language, so this is not that.
_BLOCK_ENDED = "\n```\n"
_MAX_TEST_CHARACTERS = 900
_TOKENS_TO_ADD = 200
_CHARACTERS_PER_TOKEN = 2
_TOKENS_FOR_A_LINE = 150


class _LineFix(msgspec.Struct):
    wrong_line: str
    corrected_line: str


class Attempt(NamedTuple):
    """A prompt, and the function that turns its reply into the fixed file."""

    prompt: Prompt
    fixed: Callable[[str], Source]


@dataclass(frozen=True)
class Bug:
    """A failing test, with the code that may be at fault."""

    test: Excerpt
    suspect: Suspect
    failure: str

    def rewrite(self) -> Attempt:
        """Ask for the code again, without its bug."""
        task = "Fix the bug. Reply with only the corrected code, in one code block."
        if self.suspect.code.source.docstring_of(self.suspect.function):
            # Copying a docstring would take most of the time. `Source.merged` puts the old one back.
            task += " Leave out the docstring."
        return self._asking_for_code(f"{self._code_and_failure}\n\n{task}", self.suspect.code.lines)

    def one_line(self) -> Attempt:
        """Ask for one line in place of another. The server lets the model name only a line that is there."""
        source = self.suspect.code.source
        numbers = _replaceable_lines(self.suspect.code)
        choices = list(dict.fromkeys(source.lines[number].strip() for number in numbers))
        fields = {"wrong_line": {"enum": choices}, "corrected_line": {"type": "string"}}
        schema = {"type": "object", "properties": fields, "required": list(fields)}

        def fixed(reply: str) -> Source:
            try:
                fix = msgspec.json.decode(reply, type=_LineFix)
            except msgspec.DecodeError:
                return source
            wrong = next((number for number in numbers if source.lines[number].strip() == fix.wrong_line), None)
            return source if wrong is None else source.replacing(range(wrong, wrong + 1), fix.corrected_line.rstrip())

        task = 'Which line is wrong? Reply in JSON, with "wrong_line" and "corrected_line".'
        message = self._message(f"{self._code_and_failure}\n\n{task}")
        return Attempt(Prompt(_SYSTEM, message, max_tokens=_TOKENS_FOR_A_LINE, reply_schema=schema), fixed)

    def afresh(self) -> Attempt:
        """Ask for the function from its signature and the test alone. A model that sees a bug tends to copy it."""
        (source, shown), function = self.suspect
        body = range(source.docstring_of(function).stop, function.lines.stop)
        outline = source.replacing(body, "...") if body else source
        rest = range(shown.start, shown.stop - len(source.lines) + len(outline.lines))
        task = f"Write the body of {function.name} so that the test passes. "
        task += "Reply with only that function, in one code block, without comments."
        return self._asking_for_code(f"{_fenced(outline.part(rest))}\n\n{task}", function.lines)

    @property
    def _code_and_failure(self) -> str:
        code, failure = _fenced(self.suspect.code.text), _fenced(self.failure)
        return f"The code, which has a bug:\n{code}\n\nThe test fails:\n{failure}"

    def _asking_for_code(self, text: str, may_change: range) -> Attempt:
        source = self.suspect.code.source
        limit = len(source.part(may_change)) // _CHARACTERS_PER_TOKEN + _TOKENS_TO_ADD
        prompt = Prompt(_SYSTEM, self._message(text), max_tokens=limit, stop=(_BLOCK_ENDED,))
        return Attempt(prompt, lambda reply: source.merged(code_in(reply), may_change))

    def _message(self, text: str) -> tuple[UserMessage]:
        return (UserMessage(f"The test:\n{_fenced(self.test.text[:_MAX_TEST_CHARACTERS])}\n\n{text}"),)


def _replaceable_lines(code: Excerpt) -> list[int]:
    """The numbers of an excerpt's lines, without blank lines, function headers and docstrings."""
    source = code.source
    skipped: set[int] = set()
    for function in source.functions:
        # A function of one line has its body in its header.
        if len(function.lines) > 1:
            skipped.add(function.lines.start)
            skipped.update(source.docstring_of(function))
    return [number for number in code.lines if source.lines[number].strip() and number not in skipped]


def _fenced(code: str) -> str:
    return "```\n" + code.strip("\n") + "\n```"
