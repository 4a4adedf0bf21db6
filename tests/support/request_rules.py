"""What providers refuse in pictures and tool schemas, on any wire format."""

import base64
import io

from PIL import Image

_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def check_image(media_type, encoded):
    assert len(encoded) <= 5 << 20, "image exceeds 5 MB maximum"
    picture = Image.open(io.BytesIO(base64.b64decode(encoded, validate=True)))
    assert media_type in _MEDIA_TYPES and Image.MIME[picture.format] == media_type, "Image does not match its type"
    assert max(picture.size) <= 2000, "Image dimensions exceed the maximum"


def check_image_url(url):
    media_type, _, encoded = url.removeprefix("data:").partition(";base64,")
    check_image(media_type, encoded)


def check_schema(schema, where):
    assert schema.get("type") == "object", f"{where}: it must have type 'object'"
    assert not schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}, f"{where}: no alternatives at the top level"
    for name, inner in schema.get("properties", {}).items():
        assert isinstance(inner, dict), f"{where}: {name} is not a schema"
        assert inner.get("type") != "array" or "items" in inner, f"{where}: array schema missing items"
