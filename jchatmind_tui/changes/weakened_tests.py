"""Noticing that a change alters what the tests demand."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from jchatmind_tui.core.events import FilesChanged
from jchatmind_tui.core.text import one_line

_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|specs?)/|(^|/)test_|[._](test|spec)s?\.\w+$|Tests?\.\w+$")
_ASSERTION = re.compile(r"\bassert|\bAssert\.|\bexpect\(|\braises\(|\brequire\.\w+\(|\.should\b|\bt\.(Error|Fatal)")
# Iterators and queries have `skip` and `only` too, so those count only on an object of a test framework.
_TEST_OBJECT = "it|test|describe|context|suite|concurrent|serial|mark|pytest|unittest|this|t|b"
_SKIP = re.compile(
    rf"\b({_TEST_OBJECT})\.(skip|Skip|only)\b|\.(skipif|skipIf|skipTest|xfail)\b"
    r"|\bx(it|describe)\(|#\[ignore|@Disabled|@Ignore"
)
# A prompt, and the lines of its expected output. A blank line, another prompt or the docstring's end comes after them.
_DOCTEST = re.compile(r"""^[ \t]*>>> .*(?:\n[ \t]*+(?!>>>|"{3}|'{3})\S.*)*""", re.MULTILINE)
_COMMENT = re.compile(r"\s*(#(?!\[)|//)")
_FORMATTING = re.compile(r"""[\s'"`;]""")
_MAX_LINES = 20
_MAX_CHARACTERS = 160


def is_test_file(name: str) -> bool:
    """Whether a file holds tests, by the usual names of such files and their folders."""
    return bool(_TEST_FILE.search(name))


def edits_to_tests(name: str, old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """The assertions, doctests and skip marks that a file lost or gained, each after its `-` or `+`."""
    before, after = _doctests(name, old), _doctests(name, new)
    if _has_test_code(name, old):
        before += _demands(old)
        after += _demands(new)
    return (*_signed("-", before, after), *_signed("+", after, before))


def changes_existing_tests(name: str, old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether a file had tests, and their assertions, doctests or skip marks have changed."""
    had_tests = _has_test_code(name, old) or _doctests(name, old)
    return bool(had_tests and edits_to_tests(name, old, new))


def weakened_tests(events: Iterable[FilesChanged]) -> dict[str, list[str]]:
    """The files that lost an assertion or gained a skip mark in the end, with the lines that show it."""
    ledger = _Ledger()
    for event in events:
        ledger.apply([_Edit(change.name, edit[0], edit[1:]) for change in event.files for edit in change.test_edits])
    return ledger.by_file()


class _Edit(NamedTuple):
    file: str
    sign: str
    line: str

    @property
    def key(self) -> str:
        return _unformatted(self.line)

    @property
    def weakens(self) -> bool:
        return self.sign == ("+" if _SKIP.search(self.line) else "-")


class _Ledger:
    """The edits to tests that still stand, after any number of changes."""

    def __init__(self) -> None:
        self._weakening: dict[str, list[_Edit]] = defaultdict(list)
        self._new_assertions: dict[tuple[str, str], _Edit] = {}

    def apply(self, edits: list[_Edit]) -> None:
        """Take the edits of one change. A line that comes back, also in another file, was never lost."""
        others = [edit for edit in edits if not edit.weakens]
        goes_back = any(self._weakening[edit.key] for edit in others)
        for edit in (edit for edit in edits if edit.weakens):
            was_new = self._new_assertions.pop((edit.file, edit.key), None)
            # Removing a stand-in, to put the original back, weakens nothing.
            if not (was_new and goes_back):
                self._weakening[edit.key].append(edit)
        for edit in others:
            if self._weakening[edit.key]:
                self._weakening[edit.key].pop()
            elif edit.sign == "+":
                self._new_assertions[edit.file, edit.key] = edit

    def by_file(self) -> dict[str, list[str]]:
        """For each weakened file, its weakening edits and then its new assertions, the latest first."""
        found: dict[str, list[str]] = defaultdict(list)
        for edit in chain.from_iterable(self._weakening.values()):
            found[edit.file].append(edit.sign + edit.line)
        for edit in reversed(self._new_assertions.values()):
            if edit.file in found:
                found[edit.file].append(edit.sign + edit.line)
        return dict(found)


def _demands(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if (_ASSERTION.search(line) or _SKIP.search(line)) and not _COMMENT.match(line)]


def _has_test_code(name: str, lines: Sequence[str]) -> bool:
    """Whether this is a test file, or a Rust file with tests of its own."""
    return is_test_file(name) or (name.endswith(".rs") and any("#[test]" in line for line in lines))


def _doctests(name: str, lines: Sequence[str]) -> list[str]:
    """Each example in a Python file, with its expected output, as one line."""
    if not name.endswith(".py"):
        return []
    text = "\n".join(line.rstrip() for line in lines)
    return [" ".join(example.split()) for example in _DOCTEST.findall(text)]


def _signed(sign: str, lines: list[str], others: list[str]) -> list[str]:
    """The first of the lines that `others` lack, each after the sign."""
    unmatched = Counter(map(_unformatted, others))
    found = []
    for line in lines:
        unmatched[_unformatted(line)] -= 1
        if unmatched[_unformatted(line)] < 0:
            found.append(sign + one_line(line, _MAX_CHARACTERS))
    return found[:_MAX_LINES]


def _unformatted(line: str) -> str:
    return _FORMATTING.sub("", line)
