"""Text as the tokens that a reader sees, apart from spacing, invisible characters and Unicode form."""

import regex

from jchatmind_tui.core.diff import runs
from jchatmind_tui.workspace.spelling import composed

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
# These scripts put no space between words, so each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[\w--[{_UNSPACED}{_INVISIBLE}]]"
TOKEN = regex.compile(rf"(\n\s*|{_LETTER}+(?:{_INVISIBLE}+{_LETTER}+)*|[^\s{_INVISIBLE}]\p{{M}}*)", regex.VERSION1)
"""A line break with the indentation after it, a word, or any other visible character."""
_INVISIBLES = regex.compile(_INVISIBLE)


def canonical(token: str) -> str:
    """What two tokens that look the same have in common."""
    if token.startswith("\n"):
        return "\n"
    return token if token.isascii() else composed(_INVISIBLES.sub("", token))


def with_invisibles_of(actual: str, old: str, new: str) -> tuple[str, str]:
    """An edit's `old` and `new`, with what the model could not see in `actual` put back wherever the edit kept it.

    `actual` is the file's text that has the same tokens as `old`. Ordinary spaces inside a line stay as the model
    wrote them.
    """
    real, quoted, written = (_pieces(text) for text in (actual, old.strip(), new.strip()))
    if len(real) != len(quoted):
        return old, new
    restored = [found if _differs_invisibly(found, said) else said for found, said in zip(real, quoted, strict=True)]
    if restored == quoted:
        return old, new
    for run in runs(quoted, list(written)):
        if run.same:
            written[run.new_start : run.new_end] = restored[run.old_start : run.old_end]
    return _put_back(old, restored), _put_back(new, written)


def _pieces(text: str) -> list[str]:
    """Gaps and tokens, in turn. A line feed joins the gap before it, and so only the indentation is left as a token."""
    pieces: list[str] = TOKEN.split(text + "\n")
    for index in range(1, len(pieces), 2):
        if pieces[index].startswith("\n"):
            pieces[index - 1] += "\n"
            pieces[index] = pieces[index][1:]
    return pieces


def _differs_invisibly(found: str, said: str) -> bool:
    """Whether a piece of the file has trailing spaces, or characters beyond ASCII, that the model's copy may lack."""
    return not found.isascii() or (said == "\n" and found.lstrip(" \t") == "\n")


def _put_back(text: str, pieces: list[str]) -> str:
    """`text` with these pieces in place of what lies between its leading and its trailing whitespace."""
    if not text.strip():
        return text
    leading, trailing = text[: -len(text.lstrip())], text[len(text.rstrip()) :]
    return leading + "".join(pieces).removesuffix("\n") + trailing
