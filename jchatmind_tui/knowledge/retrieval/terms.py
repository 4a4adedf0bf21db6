"""The words by which a text is found. SQLite then splits at punctuation, folds case and stems."""

import re
import string
from functools import lru_cache
from itertools import filterfalse, pairwise

_MAX_QUERY_TERMS = 40
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = re.compile("[\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_WORD = re.compile(r"[^\W_]+")
_STOP_WORDS = frozenset(
    """
    a an and are as at be been by can could did do does for from had has have how i if in into is it its me my of on
    or our should so than that the their them then there these they this to was we were what when where which who why
    will with would you your 什么 怎么 如何 哪里 在哪 我们
    """.split()  # noqa: SIM905
)


def indexed(text: str) -> str:
    """The text with its Chinese, Japanese and Korean in pairs, and after it the parts of its camelCase words."""
    if not text.isascii():
        text = _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", text)
    # As bytes, this is several times faster than a regular expression.
    words = text.encode().translate(_NO_PUNCTUATION).split()
    return f"{text} {' '.join(filter(None, map(_camel_case_parts, filterfalse(bytes.islower, words))))}"


def match_expression(query: str) -> str:
    """Any of the query's words, in FTS5's syntax. Each is quoted, and holds only letters, digits and spaces."""
    spaced = _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0])) or run[0]} ", query)
    words: list[str] = []
    for identifier in re.findall(r"\w+", spaced):
        parts = _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", identifier))
        if parts:
            words += [*parts, "".join(parts), " ".join(parts)]
    distinct = list(dict.fromkeys(word.lower() for word in words))
    keywords = [word for word in distinct if word not in _STOP_WORDS] or distinct
    return " OR ".join(_query_term(word) for word in keywords[:_MAX_QUERY_TERMS])


def _query_term(word: str) -> str:
    # A lone character is indexed as the start of a pair.
    if len(word) == 1 and _UNSPACED.match(word):
        return f'"{word}"*'
    return f'"{word}"'


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


@lru_cache(1 << 15)
def _camel_case_parts(word: bytes) -> str:
    """The parts of a camelCase word with spaces between them, or "" if it has only one part."""
    parts, cuts = _CAMEL_CASE_BOUNDARY.subn(" ", word.decode())
    return parts if cuts else ""
