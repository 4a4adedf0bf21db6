"""Making pictures, and finding them in a request."""

import base64
import io
import random
import re

import PIL.Image


def saved(bitmap, kind="PNG", **options):
    file = io.BytesIO()
    bitmap.save(file, kind, **options)
    return file.getvalue()


def picture(colour="red", size=(64, 48), kind="PNG", **options):
    return saved(PIL.Image.new("RGB", size, colour), kind, **options)


def noise(size=(256, 256), seed=0):
    """A picture that cannot be compressed."""
    return saved(PIL.Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3)))


def opened(data):
    return PIL.Image.open(io.BytesIO(data))


def sent_in(request):
    """The bytes of each picture in a request, in any wire format."""
    return [base64.b64decode(text) for text in re.findall(rb'(?:base64,|"data": ?")([\w+/=]{64,})', request.raw)]
