"""What a message names.

A file is named in passing, or as `@a.py`, `@"my notes.md"` and `@a.py:10-20`. A resource of an MCP server is
`@server:uri`. Pictures have labels.
"""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import NamedTuple, Self

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.text import one_line, visible

_MENTION = re.compile(
    r'(?<![A-Za-z0-9_.@])[@＠](?:"(?P<quoted>[^"\n]+)"|(?P<bare>[^\s"@＠:#]+))(?:(?::|#L?)(\d{1,9})(?:-L?(\d{1,9}))?)?'
)
_AT_SIGN = re.compile(r'(?<![A-Za-z0-9_.@])[@＠](?P<quote>"?)')
_LINE_RANGE = re.compile(r"\d+(-\d+)?")
# Chinese may follow a URI with no space between.
_END_OF_URI = re.compile(r"""["，。；：！？、（）“”]|(?<=[A-Za-z0-9])[\u3400-\u9fff]|[.,;:!?'`)\]]{0,3}(?!\S)""")
_AFTER_A_LISTED_URI = re.compile(r"""[.,;:!?'"`)\]]{0,3}(?![!-~])""")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]+(?![A-Za-z0-9_/]|\.[A-Za-z0-9])")
_IMAGE_LABEL = re.compile(r"\[\w+ [0-9a-f]{6}: [^\[\]\n]{1,40}\]")
_MAX_NAME_LENGTH = 300
_MAX_URI_LENGTH = 2000
_MAX_MENTIONS = 20


class Mention(NamedTuple):
    """A file that a message names with `@`, and the range of lines if one is given."""

    path: str
    first: int | None = None
    last: int | None = None


class MixedMessage(str):
    """A message in which text that nobody has checked, such as piped input, follows the user's own words."""

    own: str

    def __new__(cls, own: str, unchecked: str) -> Self:
        message = super().__new__(cls, f"{own}\n\n{unchecked}".strip())
        message.own = own
        return message


def own_words(message: str) -> str:
    """The part of a message that may attach things. A quoted line, as in a comment on a diff, is not the user's."""
    text = message.own if isinstance(message, MixedMessage) else message
    return "\n".join(line for line in text.split("\n") if not line.startswith("> "))


def image_label(image: Image) -> str:
    """The words that stand for a picture in a message, such as `[Image 3f9a1c: shot.png]`."""
    name = one_line(re.sub(r"[\[\]]", "_", visible(image.name)), 40)
    return f"[{tr('Image')} {image.short_id}: {name or '?'}]"


def image_labels(text: str) -> list[str]:
    """The parts of a text that have the form of a picture's label, each once."""
    return list(dict.fromkeys(_IMAGE_LABEL.findall(text)))


def written(path: str) -> str:
    """A path in the `@` form, quoted if necessary."""
    return f'@"{path}"' if re.search(r"[\s@＠:#]", path) else f"@{path}"


def mentions(text: str, is_file: Callable[[str], bool]) -> list[Mention]:
    """The `@` mentions in a text that name real files, since `@` also begins decorators and user names."""
    found: dict[Mention, None] = {}
    for match in _MENTION.finditer(text):
        name = (match["quoted"] or match["bare"])[:_MAX_NAME_LENGTH]
        # Punctuation, or Chinese, may follow a name with no space between.
        ends = (n for n in range(len(name), 0, -1) if not re.match(r"[A-Za-z0-9_/]|\.\w", name[n:]))
        if path := next((name[:n] for n in ends if is_file(name[:n])), None):
            first = int(match[3]) if match[3] else None
            found[Mention(path, first, int(match[4]) if match[4] else first)] = None
    return list(found)[:_MAX_MENTIONS]


def written_resource(server: str, uri: str) -> str:
    """A resource in the `@` form, quoted if necessary."""
    name = f"{server}:{uri}"
    return f'@"{name}"' if re.search(r"[\s＠]", name) else f"@{name}"


def resource_mentions(text: str, listed: Mapping[str, Collection[str]]) -> tuple[list[str], str]:
    """The resources that a text names, as `server:uri`, and the text without them.

    `listed` has the URIs that each server lists. A server may also have others.
    """
    found: dict[str, None] = {}
    others = ""
    position = 0
    for sign in _AT_SIGN.finditer(text):
        if sign.start() < position or len(found) == _MAX_MENTIONS:
            continue
        names = (server for server in listed if text.startswith(f"{server}:", sign.end()))
        if not (server := max(names, key=len, default="")):
            continue
        start = sign.end() + len(server) + 1
        rest = text[start : start + _MAX_URI_LENGTH].partition("\n")[0]
        uri = rest.partition('"')[0] if sign["quote"] else _uri_at_start(rest, listed[server])
        if uri and not _LINE_RANGE.fullmatch(uri):
            found[f"{server}:{uri}"] = None
            others += f"{text[position : sign.start()]} "
            position = start + len(uri)
    return list(found), others + text[position:]


def _uri_at_start(text: str, listed: Collection[str]) -> str:
    """The URI that a text begins with: a listed one, or else all up to the punctuation or the words after it."""
    known = (uri for uri in listed if text.startswith(uri) and _AFTER_A_LISTED_URI.match(text, len(uri)))
    return max(known, key=len, default="") or _END_OF_URI.split(text, maxsplit=1)[0]


def named_in_passing(text: str, is_file: Callable[[str], bool]) -> list[str]:
    """The files that a text names with an extension and no `@`."""
    found: dict[str, None] = {}
    for extension in islice(_EXTENSION.finditer(text), _MAX_MENTIONS):
        word = text[: extension.end()][-_MAX_NAME_LENGTH:].split()[-1]
        # Chinese puts no space before a file name, and the name may be Chinese too.
        starts = (n for n in range(len(word)) if not re.search(r"[A-Za-z0-9_/.-]\Z", word[:n]))
        if path := next((word[n:] for n in starts if is_file(word[n:])), None):
            found[path] = None
    return list(found)
