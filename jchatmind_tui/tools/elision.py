"""Finding a comment such as "rest unchanged" that stands where real code was. It goes by phrases, so it can err."""

import re

from jchatmind_tui.core.diff import runs

_COMMENT = re.compile(r"\s*(#|//|/\*|\{/\*|\*|<!--|--|;|%|\(|\[|\.\.\.|…)")
_ELISION = re.compile(
    r"(\.\.\.|…).{0,30}\b(existing|rest|remaining|previous|original|other|unchanged|same|omitted)\b"
    r"|\b(existing|remaining|previous|original|other)\b.{0,40}(\.\.\.|…|\b(unchanged|omitted|the same|as before)\b)"
    r"|\b(existing|previous|original|remaining) (code|implementation|content)s?( goes)?( here)?\W*$"
    r"|\b(rest|remainder)\b.{0,40}\b(unchanged|same|omitted|as before|as is)\b"
    r"|\b(rest|remainder) of (the |your )?(code|file|class|function|method|module|implementation)s?( here)?\W*$"
    r"|^\W*(code )?(unchanged|same as before)\W*$|omitted for brevity"
    r"|^(#|//|/\*|<!--)\s*(\.\.\.|…)\W*$"
    r"|(其余|其他|其它|剩余|原有|以下|以上|后续).{0,12}(不变|省略|同上|原样)|省略.{0,8}(代码|内容|部分)|此处省略",
    re.IGNORECASE,
)
_ABOUT_CODE = re.compile(
    r"\.\.\.|…|\b(code|file|class|function|method|module|implementation|import|logic|content|test)(e?s)?\b"
    r"|^\W*(\w+ ){0,2}(unchanged|omitted)\W*$|as before|brevity|代码|内容|部分|函数|方法|省略",
    re.IGNORECASE,
)
_STUB = re.compile(r"(\.\.\.|\bpass)\s+(#|//)")
_SPREAD = re.compile(r"[(\[]*\.\.\.[\w.$]+([,()\[\]]|$)")


def find_elision(old: str, new: str) -> str:
    """The first new line that seems to stand in for code which the new text drops. Empty if there is none."""
    before, after = ([line.strip() for line in text.split("\n") if line.strip()] for text in (old, new))
    present = set(before)
    for run in runs(before, after):
        dropped = before[run.old_start : run.old_end]
        added = after[run.new_start : run.new_end]
        if run.same or not _count_non_comment_lines(dropped):
            continue
        shrinks = _count_non_comment_lines(added) < _count_non_comment_lines(dropped)
        for line in added:
            if line not in present and _is_elision(line[:200], shrinks):
                return line
    return ""


def _count_non_comment_lines(lines: list[str]) -> int:
    return sum(not _COMMENT.match(line) for line in lines)


def _is_elision(line: str, shrinks: bool) -> bool:
    """Whether a line is a placeholder for code. The test is stricter unless the code `shrinks`.

    If no code is missing, "other callers get the same result" is an ordinary comment.
    """
    is_comment = (_COMMENT.match(line) and not _SPREAD.match(line)) or _STUB.search(line)
    return bool(is_comment and _ELISION.search(line) and (shrinks or _ABOUT_CODE.search(line)))
