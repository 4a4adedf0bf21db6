"""The bytes by which a file that cannot match is ruled out, without decoding it."""

import codecs
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import regex

from jchatmind_tui.core.decoding import DETECTED_ENCODINGS
from jchatmind_tui.tools.search.required_text import required_texts
from jchatmind_tui.workspace.boundary import PRIVATE_KEY_WORDS
from jchatmind_tui.workspace.spelling import composed

NOTED_TEXTS = ("\0", PRIVATE_KEY_WORDS)
"""A file with one of these may be named in a note, as binary or as secret, whatever the pattern is."""

_ALWAYS = frozenset({codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, *(text.encode() for text in NOTED_TEXTS)})
# The encodings that extend ASCII, and in which a character's bytes do not depend on its neighbours.
_SIMPLE_ENCODING = re.compile(r"ascii|utf-8|gb(k|2312|18030)|big5|cp(932|949|950|125\d)|shift_jis|iso8859-\d+|koi8-.")
# The letters outside ASCII that match an ASCII letter when case is ignored.
_OTHER_CASES = {"i": "İı", "s": "ſ", "k": "\N{KELVIN SIGN}"}
# These hold all the characters that NFC replaces even when they stand alone.
_REPLACED_RANGES = (range(0x340, 0x2B00), range(0xF900, 0xFB50), range(0x1D15E, 0x1D1C1), range(0x2F800, 0x2FA1E))
_MAX_NEEDLE_CHARACTERS = 40


class Needles(NamedTuple):
    """Byte strings. A file that holds none of them need not be searched."""

    exact: frozenset[bytes]
    any_case: frozenset[bytes]
    """These also count with ASCII letters in the other case."""


def needles_for(expressions: Iterable[regex.Pattern[str]], setting: str) -> Needles | None:
    """The needles for the files in which any of the expressions can match, or None if any file can.

    `setting` is the project's encoding, or empty if each file's is detected.
    """
    encodings = {*DETECTED_ENCODINGS, codecs.lookup(setting or "utf-8").name}
    if not all(map(_SIMPLE_ENCODING.fullmatch, encodings)):
        return None
    exact: set[str] = set()
    any_case: set[str] = set()
    for expression in expressions:
        ignores_case = bool(expression.flags & regex.IGNORECASE or re.search(r"\(\?[ms]*i", expression.pattern))
        texts = _texts_of(expression.pattern, encodings, ignores_case=ignores_case)
        if "" in texts:
            return None
        (any_case if ignores_case else exact).update(texts)
        exact.update(_stand_ins("".join(texts), ignores_case=ignores_case))
    return Needles(_ALWAYS | _encoded(exact, encodings), _encoded(any_case, encodings))


def _texts_of(pattern: str, encodings: set[str], *, ignores_case: bool) -> set[str]:
    """The texts that the pattern requires, made only of characters whose bytes in a file are known."""

    def has_known_bytes(character: str) -> bool:
        if character in "\r\n\N{REPLACEMENT CHARACTER}":
            return False
        if character.isascii():
            return True
        # A file may have an accented letter in several parts, and accents in any order.
        if unicodedata.normalize("NFD", character) != character or unicodedata.combining(character):
            return False
        if ignores_case and regex.match(r"\p{Cased}", character):
            return False
        return not any(character in _with_several_codes(encoding) for encoding in encodings)

    try:
        return {text[:_MAX_NEEDLE_CHARACTERS] for text in required_texts(pattern, has_known_bytes)}
    except RecursionError:
        return {""}


def _stand_ins(text: str, *, ignores_case: bool) -> set[str]:
    """The rare characters that match one of the text's characters, though their bytes differ."""
    found = {other for character in text for other in _replaced_by_nfc().get(character, "")}
    if ignores_case:
        found.update(other for character in text.lower() for other in _OTHER_CASES.get(character, ""))
    return found


def _encoded(texts: set[str], encodings: set[str]) -> frozenset[bytes]:
    """Each text in each encoding that can hold it."""
    needles = set()
    for text in texts:
        for encoding in encodings:
            with suppress(UnicodeEncodeError):
                needles.add(text.encode(encoding))
    return frozenset(needles)


@cache
def _replaced_by_nfc() -> dict[str, str]:
    """For a character, the others that NFC turns into it. For example, the Kelvin sign becomes K."""
    sources: defaultdict[str, str] = defaultdict(str)
    for source in (chr(code) for codes in _REPLACED_RANGES for code in codes):
        if not unicodedata.is_normalized("NFC", source):
            for character in composed(source):
                sources[character] += source
    return dict(sources)


@cache
def _with_several_codes(encoding: str) -> set[str]:
    """The characters that an encoding can write as two bytes in more than one way."""
    # Each row is every pair that starts with one byte. A line feed follows each pair.
    row = b"".join(bytes([0, second, 10]) for second in range(0x40, 0x100))
    pairs = b"".join(row.replace(b"\0", bytes([first])) for first in range(0x81, 0x100))
    counts = Counter(pairs.decode(encoding, "replace").split("\n"))
    return {text for text, count in counts.items() if count > 1}
