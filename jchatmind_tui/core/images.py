"""Pictures, checked and scaled to what every provider takes. This is slow, so call it in a thread."""

import io
import warnings
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.proposals import digest_of

if TYPE_CHECKING:
    from PIL.Image import Image as Bitmap

MAX_FILE_BYTES = 32 << 20
MAX_PIXELS = 64_000_000
MAX_EDGE = 1568
MAX_SENT_BYTES = 1 << 20
MAX_IN_CONTEXT = 20
"""This many pictures of the largest size, as base64, stay under the 32 MB that Anthropic takes in one request."""

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
# Pillow knows many more, and runs another program for some of them.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_LAST_BYTES = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}
_HARMLESS_INFO = ("jfif", "dpi", "progressi", "gamma", "srgb", "chromaticity", "aspect")
_JPEG_QUALITY = 85
_LIGHT = 200


class ImageError(SetupError, ToolError):
    """A picture cannot be used. Whoever supplied it, the user or the model, is told why."""


def is_image_name(name: str) -> bool:
    """Whether a file's name says that it is a picture."""
    return name.lower().endswith(_SUFFIXES)


def check_file_size(size: int, name: str) -> None:
    """Raise `ImageError` if a picture of this many bytes is too large to open."""
    if size > MAX_FILE_BYTES:
        raise ImageError(f"{name} is over {MAX_FILE_BYTES >> 20} MB, too large for a picture. Crop or shrink it.")


def prepare_image(data: bytes, name: str) -> Image:
    """The bytes of a picture file, as a model is sent them. Raises `ImageError` if it is broken or too large."""
    from PIL.Image import DecompressionBombError

    check_file_size(len(data), name)
    try:
        bitmap = open_bitmap(data)
        _load(bitmap, name)
        if _needs_no_change(bitmap, data):
            return _image(data, bitmap.format or "", bitmap, name)
        return prepare_bitmap(bitmap, name)
    except ImageError:
        raise
    except DecompressionBombError:
        raise too_many_pixels(name) from None
    except Exception:
        # Pillow's readers raise errors of many kinds for a damaged file.
        raise ImageError(
            f"{name} is damaged, or is not a PNG, JPEG, GIF, WebP or BMP picture. Save it again as one of those."
        ) from None


def prepare_bitmap(bitmap: "Bitmap", name: str) -> Image:
    """An opened picture, upright, opaque, scaled and without metadata. Of an animation, the first frame."""
    from PIL import ImageOps
    from PIL.Image import Resampling

    _load(bitmap, name)
    kind = "JPEG" if bitmap.format in ("JPEG", "MPO") else "PNG"
    ImageOps.exif_transpose(bitmap, in_place=True)
    width, height = bitmap.size
    bitmap = _in_8_bit_colour(bitmap)
    bitmap.thumbnail((MAX_EDGE, MAX_EDGE), Resampling.LANCZOS)
    bitmap = _opaque(bitmap)
    bitmap.info.clear()
    data = _encoded(bitmap, kind)
    while len(data) > MAX_SENT_BYTES:
        if kind == "JPEG":
            edge = max(bitmap.size) * 4 // 5
            bitmap.thumbnail((edge, edge), Resampling.LANCZOS)
        kind = "JPEG"
        data = _encoded(bitmap, kind)
    image = _image(data, kind, bitmap, name)
    return image if bitmap.size == (width, height) else replace(image, original_width=width, original_height=height)


def open_bitmap(data: bytes) -> "Bitmap":
    """A picture of which only the header has been read so far."""
    import PIL.Image

    # Pillow warns of odd metadata and of large pictures, which would be printed over the screen.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    return PIL.Image.open(io.BytesIO(data), formats=_FORMATS)


def _load(bitmap: "Bitmap", name: str) -> None:
    """Decode the pixels, unless the header says that they are too many."""
    if bitmap.width * bitmap.height > MAX_PIXELS:
        raise too_many_pixels(name)
    bitmap.load()


def too_many_pixels(name: str) -> ImageError:
    """The error for a picture past `MAX_PIXELS`."""
    return ImageError(f"{name} has over {MAX_PIXELS // 1_000_000} million pixels. Crop or shrink it.")


def _needs_no_change(bitmap: "Bitmap", data: bytes) -> bool:
    """Whether a file is a small, opaque PNG or JPEG that holds nothing but its pixels."""
    other_jpeg_segments = [kind for kind, _ in getattr(bitmap, "applist", []) if kind != "APP0"]
    return (
        bitmap.format in _LAST_BYTES
        and data.endswith(_LAST_BYTES[bitmap.format])
        and len(data) <= MAX_SENT_BYTES
        and max(bitmap.size) <= MAX_EDGE
        and bitmap.mode in ("RGB", "L", "P")
        and all(str(key).startswith(_HARMLESS_INFO) for key in bitmap.info)
        and not other_jpeg_segments
        and not getattr(bitmap, "private_chunks", [])
    )


def _in_8_bit_colour(bitmap: "Bitmap") -> "Bitmap":
    if bitmap.mode.startswith("I"):
        # A plain conversion would make every 16-bit value above 255 white.
        bitmap = bitmap.point(lambda value: value / 257).convert("L")
    return bitmap.convert("RGBA" if bitmap.has_transparency_data else "RGB")


def _opaque(bitmap: "Bitmap") -> "Bitmap":
    """The picture on white, or on black if it is nearly white itself. Providers differ in what they put behind it."""
    import PIL.Image
    from PIL.ImageStat import Stat

    if bitmap.mode != "RGBA":
        return bitmap
    alpha = bitmap.getchannel("A")
    [brightness] = Stat(bitmap.convert("L"), alpha).mean
    background = PIL.Image.new("RGB", bitmap.size, "black" if brightness > _LIGHT else "white")
    background.paste(bitmap, mask=alpha)
    return background


def _encoded(bitmap: "Bitmap", kind: str) -> bytes:
    file = io.BytesIO()
    bitmap.save(file, kind, quality=_JPEG_QUALITY)
    return file.getvalue()


def _image(data: bytes, kind: str, bitmap: "Bitmap", name: str) -> Image:
    return Image(f"image/{kind.lower()}", data, bitmap.width, bitmap.height, digest_of(data), name)
