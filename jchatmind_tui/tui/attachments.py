"""Pictures on their way into the composer: from a pasted or dropped path, or from the clipboard."""

import os
import re
import shlex
from urllib.parse import unquote

from jchatmind_tui.core.images import MAX_IN_CONTEXT, ImageError, is_image_name, prepare_bitmap, too_many_pixels
from jchatmind_tui.core.messages import Image

_MAX_PASTED_CHARACTERS = 8000


def pictures_named_by(pasted: str) -> list[Image]:
    """The pictures, if a paste is nothing but their full paths. Raises `ImageError`. Call it in a thread."""
    from jchatmind_tui.tools.images import load_users_image

    paths = picture_paths(pasted)
    if len(paths) > MAX_IN_CONTEXT:
        raise ImageError(f"That is over {MAX_IN_CONTEXT} pictures. Attach fewer at once.")
    return [load_users_image(path) for path in paths]


def picture_paths(pasted: str) -> list[str]:
    """The files that a paste names, in any form that terminals give to a drop. Empty unless all are pictures."""
    for words in _readings(pasted.strip()):
        paths = [_as_path(word) for word in words]
        if all(os.path.isabs(path) and is_image_name(path) and os.path.isfile(path) for path in paths):
            return paths
    return []


def may_name_pictures(pasted: str) -> bool:
    """A quick test that rules out ordinary text, without looking at the disk."""
    return len(pasted) <= _MAX_PASTED_CHARACTERS and is_image_name(pasted.strip().rstrip("'\""))


def picture_on_clipboard(name: str) -> Image | None:
    """The picture on this machine's clipboard, if it has one and can be read. Call it in a thread."""
    from PIL import ImageGrab
    from PIL.Image import DecompressionBombError
    from PIL.Image import Image as Bitmap

    try:
        bitmap = ImageGrab.grabclipboard()
    except (NotImplementedError, OSError):
        return None
    except DecompressionBombError:
        raise too_many_pixels(name) from None
    return prepare_bitmap(bitmap, name) if isinstance(bitmap, Bitmap) else None


def _readings(text: str) -> list[list[str]]:
    """The ways to split a paste into paths: one a line, or as a shell does."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    try:
        return [lines, shlex.split(text)]
    except ValueError:
        return [lines]


def _as_path(word: str) -> str:
    if url := re.fullmatch(r"file://(?:localhost)?(/.*)", word):
        return unquote(url[1], errors="surrogateescape")
    return os.path.expanduser(word)
