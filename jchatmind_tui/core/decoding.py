"""Bytes to text, the same way for every file that a person saved."""

import codecs
from typing import NamedTuple

# Without "ascii" among the candidates, plain source files come back as Windows-1252.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 gb18030 big5 cp932 cp949 cp1252 cp1251".split()  # noqa: SIM905
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Decoded(NamedTuple):
    text: str
    encoding: str
    """Encodes a piece of the text as the file has it: in its byte order, and with no mark."""
    mark: bytes


def encoding_of(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        # For speed alone: the detector would add a third to the start, and most of a search's time.
        return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8")[
        "encoding"
    ]
    return "utf-8" if found in (None, "ascii") else str(found)


def decode(data: bytes) -> Decoded:
    """Raises `UnicodeError` if the bytes are not text."""
    encoding = encoding_of(data)
    text = data.decode(encoding)
    if "\0" in text:
        raise UnicodeError("text holds no NUL")
    mark = next((mark for mark in _MARKED if data.startswith(mark)), b"")
    return Decoded(text, _MARKED.get(mark, encoding), mark)
