"""The files that a Markdown text names with `@`, outside its code and its comments."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.core.mentions import Mention, mentions

CODE_SPAN = r"(?<!`)(?P<ticks>`++)[^\n]*?(?<!`)(?P=ticks)(?!`)"
_FENCED = r"^[ \t>]*(?:[-*+] |\d+\. )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
_NOT_PROSE = re.compile(rf"{_FENCED}|{CODE_SPAN}|<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_WITH_ESCAPED_SPACES = re.compile(r"@((?:[^\s\\@]++\\ )++[^\s\\]+)")
# Only a name that cannot be a decorator, a package or a user is missed.
_SURELY_A_FILE = re.compile(
    r"(?<![A-Za-z0-9_.@])@([\w./~-]{1,200}?\.(?:mdx?|txt|rst|json|ya?ml|toml))(?![A-Za-z0-9_(])"
)


class Imports(NamedTuple):
    """What a text names with `@`."""

    files: list[Mention]
    """The files that exist, each with its absolute path."""
    missing: list[str]


def imports_in(text: str, folder: Path) -> Imports:
    """The imports of a text whose paths count from `folder`."""
    files: dict[Mention, None] = {}
    missing: dict[str, None] = {}
    prose = _NOT_PROSE.sub(" ", text) if "@" in text else ""
    for line in prose.split("\n"):
        if "@" not in line:
            continue
        quoted = _WITH_ESCAPED_SPACES.sub(lambda match: '@"{}"'.format(match[1].replace("\\ ", " ")), line)
        for mention in mentions(quoted, lambda name: bool(_file_at(folder, name))):
            files[mention._replace(path=_file_at(folder, mention.path))] = None
        missing |= {name: None for name in _SURELY_A_FILE.findall(line) if not _file_at(folder, name)}
    return Imports(list(files), list(missing))


def _file_at(folder: Path, name: str) -> str:
    """The absolute path of the file with this name, in either Unicode form. Empty if there is none."""
    forms = dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
    paths = (os.path.join(folder, os.path.expanduser(form)) for form in forms if "\0" not in form)
    return next(filter(os.path.isfile, map(os.path.normpath, paths)), "")
