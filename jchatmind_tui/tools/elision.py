"""Noticing new text in which a placeholder, such as "rest unchanged", stands where real content was."""

import re

from rapidfuzz import fuzz, process

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.secrets import REDACTED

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


def check_complete(old: str, new: str) -> None:
    if REDACTED in new and REDACTED not in old:
        raise ToolError(f"{REDACTED} stands for a key that you cannot see. Edit around it with edit_file.")
    before, after = ([line.strip() for line in text.split("\n") if line.strip()] for text in (old, new))
    present = set(before)
    for run in runs(before, after):
        dropped, added = before[run.old_start : run.old_end], after[run.new_start : run.new_end]
        if run.same or not _code_lines(dropped):
            continue
        shrinks = _code_lines(added) < _code_lines(dropped)
        for line in added:
            if line not in present and _is_placeholder(line[:200], shrinks):
                raise ToolError(
                    f"The line {line[:80]!r} stands in for code that would be lost. Nothing was changed. "
                    "Write the text in full, or use edit_file on just the part that changes."
                )


def _code_lines(lines: list[str]) -> int:
    return sum(not _COMMENT.match(line) for line in lines)


def _is_placeholder(line: str, shrinks: bool) -> bool:
    """Where no code goes missing, "other callers get the same result" is an honest comment."""
    is_remark = (_COMMENT.match(line) and not _SPREAD.match(line)) or _STUB.search(line)
    return bool(is_remark and _ELISION.search(line) and (shrinks or _ABOUT_CODE.search(line)))


def check_more_than_a_line(old: str, new: str) -> None:
    """Refuse a "whole file" that is only a changed version of one of the file's lines."""
    lines = [line.strip() for line in old.split("\n") if line.strip()]
    if (
        len(lines) > 1
        and "\n" not in new.strip()
        and process.extractOne(new.strip(), lines, scorer=fuzz.ratio, score_cutoff=60)
    ):
        raise ToolError(
            "That would replace the whole file with this one line. Nothing was changed. "
            "To change one line, use edit_file with the old line and the new one."
        )


def check_keeps_most(old: str, new: str) -> None:
    """Refuse a "whole file" that lacks most of the file's lines. One that is only changed a little is not lacking."""
    lines, present = ([line.strip() for line in text.split("\n") if line.strip()] for text in (old, new))
    kept = sum(bool(process.extractOne(line, present, scorer=fuzz.ratio, score_cutoff=75)) for line in lines)
    if len(lines) > 2 and 2 * min(kept, len(present)) < len(lines):
        raise ToolError(
            "That would delete most of the file. Nothing was changed. "
            "To remove lines, use edit_file. "
            "To add lines, call write_file again with every line that the file has now, and the new ones."
        )
