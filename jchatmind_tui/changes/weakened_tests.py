"""Noticing that a change alters what the tests demand. It only ever leads to a warning."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from jchatmind_tui.core.events import FilesChanged
from jchatmind_tui.core.text import one_line

_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|specs?)/|(^|/)test_|[._](test|spec)s?\.\w+$|Tests?\.\w+$")
_ASSERTION = re.compile(r"\bassert|\bAssert\.|\bexpect\(|\braises\(|\brequire\.\w+\(|\.should\b|\bt\.(Error|Fatal)")
_SKIP = re.compile(r"\.(skip|skipif|skipIf|skipTest|xfail|Skip|only)\b|\bx(it|describe)\(|#\[ignore|@Disabled|@Ignore")
_COMMENT = re.compile(r"\s*(#(?!\[)|//)")
_FORMATTING = re.compile(r"""[\s'"`;]""")
_MAX_LINES = 20
_MAX_CHARACTERS = 160


def edits_to_tests(name: str, old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """The assertions and skip marks that a test file lost or gained, each after its `-` or `+`."""
    holds_rust_tests = name.endswith(".rs") and any("#[test]" in line for line in old)
    if not (_TEST_FILE.search(name) or holds_rust_tests):
        return ()
    before, after = _demands(old), _demands(new)
    return (*_signed("-", before, after), *_signed("+", after, before))


def weakened_tests(events: Iterable[FilesChanged]) -> dict[str, list[str]]:
    """The test files that lost an assertion or gained a skip mark in the end, with the lines that show it."""
    edits: list[tuple[str, str]] = []
    for event in events:
        new = [(change.name, edit) for change in event.files for edit in change.test_edits]
        # A line that comes back, also in another file, was never lost. Nor does a skip count once it is gone.
        restores = any(_undone_by(edit, edits) for _, edit in new)
        for name, edit in sorted(new, key=lambda pair: pair[1].startswith("+")):
            was_added = edit.startswith("-") and (name, f"+{edit[1:]}") in edits
            if undone := _undone_by(edit, edits):
                edits.remove(undone)
                continue
            if was_added:
                edits.remove((name, f"+{edit[1:]}"))
            if not (was_added and restores):
                edits.append((name, edit))
    weakened = dict.fromkeys(name for name, edit in edits if _is_weakening(edit))
    return {name: _most_telling_first([edit for other, edit in edits if other == name]) for name in weakened}


def _demands(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if (_ASSERTION.search(line) or _SKIP.search(line)) and not _COMMENT.match(line)]


def _signed(sign: str, lines: list[str], others: list[str]) -> list[str]:
    """The first of the lines that `others` lack, each after the sign."""
    unmatched = Counter(map(_unformatted, others))
    found = []
    for line in lines:
        unmatched[_unformatted(line)] -= 1
        if unmatched[_unformatted(line)] < 0:
            found.append(sign + one_line(line, _MAX_CHARACTERS))
    return found[:_MAX_LINES]


def _is_weakening(edit: str) -> bool:
    return edit.startswith("+") if _SKIP.search(edit) else edit.startswith("-")


def _undone_by(edit: str, earlier: list[tuple[str, str]]) -> tuple[str, str] | None:
    """The earlier weakening, with its file, that an edit takes back."""
    opposite = ("-" if edit.startswith("+") else "+") + _unformatted(edit[1:])
    return next((pair for pair in earlier if _is_weakening(pair[1]) and _unformatted(pair[1]) == opposite), None)


def _most_telling_first(edits: list[str]) -> list[str]:
    """The weakening edits, and then the others from the latest back, since those took their place."""
    return [*filter(_is_weakening, edits), *(edit for edit in reversed(edits) if not _is_weakening(edit))]


def _unformatted(line: str) -> str:
    return _FORMATTING.sub("", line)
