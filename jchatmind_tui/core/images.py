"""Pictures, checked and scaled to what every provider takes."""

import io

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import Image

MAX_EDGE = 1568
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")


def is_image_name(name: str) -> bool:
    """Whether a file's name says that it is a picture."""
    return name.lower().endswith(_SUFFIXES)


def prepare_image(data: bytes, name: str) -> Image:
    """A picture as a model is sent it. Raises `ToolError` if it is broken or too large."""
    import PIL.Image

    try:
        picture = PIL.Image.open(io.BytesIO(data))
        picture.thumbnail((MAX_EDGE, MAX_EDGE))
    except OSError:
        raise ToolError(f"{name} is no picture that can be read.") from None
    encoded = io.BytesIO()
    picture.save(encoded, "PNG")
    return Image("image/png", encoded.getvalue(), *picture.size)
