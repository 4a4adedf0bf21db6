"""Bytes to text, the same way for every file that a person saved and for all that a command prints."""

import codecs
import re
from typing import NamedTuple

DETECTED_ENCODINGS = ("utf-8", "gb18030", "big5", "cp932", "cp949", "cp1252", "cp1251")
"""The encodings that a file with no byte-order mark can be detected as."""
# Without "ascii" among the candidates, plain source files come back as Windows-1252.
_ENCODINGS = ["ascii", "utf-8-sig", "utf-16", *DETECTED_ENCODINGS]
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_FROM_FIRST_NON_ASCII_LINE = re.compile(rb"^[\x00-\x09\x0b-\x7f]*+[\x80-\xff]", re.MULTILINE)


class Decoded(NamedTuple):
    """Decoded text, with the encoding and the byte-order mark that its bytes had."""

    text: str
    encoding: str
    """The codec that encodes a piece of the text as the file has it: in its byte order, and with no mark."""
    mark: bytes


def encoding_of(data: bytes, setting: str = "") -> str:
    """The encoding that a byte-order mark names, or else the user's `setting`, or else the one that is detected."""
    if mark := _byte_order_mark_of(data):
        return _MARKED[mark]
    if setting:
        return codecs.lookup(setting).name
    # The detector judges by the start of its input, and ASCII tells it nothing.
    evidence = None if _is_utf_8(data) else _FROM_FIRST_NON_ASCII_LINE.search(data)
    if evidence is None:
        return "utf-8"
    import chardet

    sample = data[evidence.start() :]
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    return "utf-8" if found["encoding"] in (None, "ascii", "utf-8-sig") else str(found["encoding"]).lower()


def decode(data: bytes, setting: str = "", errors: str = "strict") -> Decoded:
    """Decode by `encoding_of`. If `errors` is strict, it raises `UnicodeError` for bytes that are not text."""
    if errors == "strict" and is_surely_binary(data, setting):
        raise UnicodeError("text holds no NUL")
    encoding = encoding_of(data, setting)
    mark = _byte_order_mark_of(data)
    text = data[len(mark) :].decode(encoding, errors)
    if errors == "strict" and "\0" in text:
        raise UnicodeError("text holds no NUL")
    return Decoded(text, encoding, mark)


def is_surely_binary(start: bytes, setting: str) -> bool:
    """Whether a file that starts with these bytes has a NUL in every encoding that could be detected."""
    return not setting and not _byte_order_mark_of(start) and b"\0" in start


def encoding_label(encoding: str) -> str:
    """An encoding's name as it is shown. Empty for UTF-8, the default."""
    return "" if encoding == "utf-8" else encoding.upper()


def _is_utf_8(data: bytes) -> bool:
    """Whether the bytes are valid UTF-8. The detector then says so too, but takes far longer."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _byte_order_mark_of(data: bytes) -> bytes:
    return next((mark for mark in _MARKED if data.startswith(mark)), b"")
