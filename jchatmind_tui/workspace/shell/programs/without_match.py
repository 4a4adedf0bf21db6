"""`without_match.py TASK PATH...` prints each text file in which no regular expression matches, ended by a NUL.

TASK is a JSON object with `expressions` (pairs of a pattern and its flags), `texts` that count as matches, `encoding`,
and `library`, the folder that holds the `regex` package. A file that is in any way unusual is not printed.
`search` runs this when a pattern has too little fixed text to rule out many files by their bytes.
"""

import codecs
import json
import os
import sys
import unicodedata

_MAX_BYTES = 1 << 20
_SECONDS_FOR_A_FILE = 0.5


def plain_text_of(path: str, encoding: str) -> str | None:
    """The text that `search` sees in the file. None if the file is large, unreadable or not in this encoding."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if os.fstat(file.fileno()).st_size > _MAX_BYTES:
                return None
            data = file.read()
        text = data.decode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding)
    except (OSError, UnicodeError):
        return None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    if "\r" in text:
        text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    return unicodedata.normalize("NFC", text)


def main(task_json: str, *paths: str) -> None:
    task = json.loads(task_json)
    sys.path.append(task["library"])
    import regex

    expressions = [regex.compile(pattern, flags) for pattern, flags in task["expressions"]]
    for path in paths:
        text = plain_text_of(path, task["encoding"])
        if text is None or any(each in text for each in task["texts"]):
            continue
        try:
            if not any(expression.search(text, timeout=_SECONDS_FOR_A_FILE) for expression in expressions):
                sys.stdout.buffer.write(os.fsencode(f"{path}\0"))
        except TimeoutError:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
