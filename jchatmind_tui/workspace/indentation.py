"""Rewriting an edit's new text in the whitespace style of the place where it lands."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from jchatmind_tui.core.diff import counterparts
from jchatmind_tui.workspace.textfile import Replacement

_SAMPLE_CHARACTERS = 4000


def reindented(text: str, start: int, end: int, old: str, new: str) -> Replacement:
    """The replacement of `text[start:end]` by `new`, in the file's indentation.

    `text[start:end]` equals `old` except for whitespace, from its first visible character to its last.
    """
    line_start = text.rfind("\n", 0, start) + 1
    margin = text[line_start:start]
    if not margin.strip():
        start = line_start
        margin = ""
    trailing = re.compile(r"[ \t]*(?=\n|\Z)").match(text, end)
    found = text[start : trailing.end() if trailing else end]
    end = start + len(found)
    if not new.strip():
        whole_lines = not margin and trailing and old.endswith("\n")
        return Replacement(start, min(len(text), end + 1) if whole_lines else end, "")

    # The blank lines around `old` are outside the match, so as many go from around `new`.
    lines = new.split("\n")
    for edge, padding in ((0, old[: -len(old.lstrip())]), (-1, old[len(old.rstrip()) :])):
        for _ in range(padding.count("\n")):
            if not lines[edge].strip():
                del lines[edge]
    quoted, actual = _non_blank_lines(old), _non_blank_lines(margin + found)
    unit = _unit(text[max(0, start - _SAMPLE_CHARACTERS) : end + _SAMPLE_CHARACTERS].split("\n"))
    forgotten = [
        [] if said else real
        for said, real in zip(_blank_lines_above(old), _blank_lines_above(margin + found), strict=True)
    ]
    styled = _restyled(lines, quoted=quoted, actual=actual, forgotten=forgotten, file_unit=unit)
    if margin:
        styled[0] = styled[0].removeprefix(margin) if lines[0] == quoted[0] else lines[0].lstrip()
    return Replacement(start, end, "\n".join(styled))


def reindented_lines(lines: list[str], quoted: list[str], actual: list[str]) -> list[str]:
    """New lines in the file's indentation, one for each of `lines`. `quoted[i]` is how the model wrote `actual[i]`."""
    pairs = [(said, real) for said, real in zip(quoted, actual, strict=True) if said.strip() and real.strip()]
    if all(_leading_whitespace(said) == _leading_whitespace(real) for said, real in pairs):
        return lines
    quoted = [said for said, _ in pairs]
    actual = [real for _, real in pairs]
    unit = _unit(actual) or ("\t" if actual[0].startswith("\t") else "")
    return _restyled(lines, quoted=quoted, actual=actual, forgotten=[], file_unit=unit)


def _restyled(
    lines: list[str], quoted: list[str], actual: list[str], forgotten: list[list[str]], file_unit: str
) -> list[str]:
    """The new lines, each indented like the old line that it corresponds to.

    `quoted[i]` is how the model wrote `actual[i]`, without the blank lines `forgotten[i]` above it.
    """
    widths = (_width(_leading_whitespace(line)) for line in (*quoted, *lines) if line.strip())
    model_unit = _unit([*quoted, *lines]) or " " * math.gcd(_width(file_unit), *widths)
    file_unit = file_unit or model_unit
    known = {
        _leading_whitespace(said): _leading_whitespace(real)
        for said, real in zip(quoted[::-1], actual[::-1], strict=True)
    }
    sources = iter(counterparts([line.strip() for line in quoted], [x.strip() for x in lines if x.strip()]))
    styled: list[str] = []
    above = dict(enumerate(forgotten))
    for line in lines:
        if not line.strip():
            styled.append("")
            continue
        source = next(sources)
        blanks = above.pop(source, [])
        if styled and styled[-1]:
            styled += blanks
        said = _leading_whitespace(quoted[source])
        real = _leading_whitespace(actual[source])
        wanted = _leading_whitespace(line)
        if line == quoted[source]:
            styled.append(actual[source])
        elif wanted == said:
            styled.append(real + line.lstrip())
        elif wanted in known:
            styled.append(known[wanted] + line.lstrip())
        else:
            levels, spaces = divmod(_width(wanted) - _width(said), _width(model_unit) or 1)
            deeper = real + file_unit * levels if levels >= 0 else real[: levels * len(file_unit)]
            styled.append(deeper + " " * spaces + line.lstrip())
    return styled


def _non_blank_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def _blank_lines_above(text: str) -> list[list[str]]:
    """The blank lines above each non-blank line."""
    return [blank.split("\n")[:-1] for blank in re.findall(r"((?:[^\S\n]*\n)*)[^\n]+\n?", text.strip())]


def _leading_whitespace(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))


def _unit(lines: Iterable[str]) -> str:
    """The commonest step by which one line is indented beyond the one before."""
    indents = [_leading_whitespace(line) for line in lines if line.strip()]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b.startswith(a) and b != a)
    return steps.most_common(1)[0][0] if steps else ""
