import random
import struct
import zlib

import PIL.Image
import pytest
from PIL.PngImagePlugin import PngInfo

from jchatmind_tui.core.images import MAX_FILE_BYTES, MAX_SENT_BYTES, ImageError, prepare_image
from tests.support.pictures import noise, opened, picture, saved


def corner_of(data):
    return opened(prepare_image(data, "a").data).convert("RGB").getpixel((0, 0))


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_small_clean_picture_is_sent_as_it_is(kind):
    image = prepare_image(picture(kind=kind), "a")

    assert (image.data, image.media_type) == (picture(kind=kind), f"image/{kind.lower()}")


@pytest.mark.parametrize(("size", "scaled"), [((3136, 1000), (1568, 500)), ((1, 5000), (1, 1568))])
def test_a_large_picture_is_scaled_and_keeps_its_shape(size, scaled):
    image = prepare_image(picture(size=size), "a")

    assert (image.width, image.height) == opened(image.data).size == scaled


def test_a_picture_that_does_not_compress_is_made_to_fit():
    assert len(prepare_image(noise((1568, 1568)), "a").data) <= MAX_SENT_BYTES


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = PIL.Image.Exif()
    exif.update({0x0112: 6, 0x010F: "private"})
    image = prepare_image(picture(size=(64, 48), kind="JPEG", exif=exif, comment="private"), "a")

    assert (image.width, image.height) == (48, 64) and b"private" not in image.data


def test_text_in_a_png_or_after_its_end_is_dropped():
    notes = PngInfo()
    notes.add_text("Author", "private")

    for data in (picture(pnginfo=notes), picture() + b"private"):
        assert b"private" not in prepare_image(data, "a").data


@pytest.mark.parametrize(("ink", "background"), [("black", (255, 255, 255)), ("white", (0, 0, 0))])
def test_a_transparent_picture_gets_a_background_on_which_it_can_be_seen(ink, background):
    bitmap = PIL.Image.new("RGBA", (8, 8))
    bitmap.paste(ink, (4, 4, 8, 8))

    assert corner_of(saved(bitmap)) == background


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (saved(PIL.Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"), (255, 0, 0)),
        (saved(PIL.Image.new("I;16", (8, 8), 128 * 257)), (128, 128, 128)),
        (saved(PIL.Image.new("1", (8, 8), 1)), (255, 255, 255)),
        (picture("blue", kind="GIF", save_all=True, append_images=[opened(picture("red"))]), (0, 0, 255)),
        (picture("blue", kind="WEBP"), (0, 0, 255)),
        (picture("blue", kind="BMP"), (0, 0, 255)),
    ],
    ids=["CMYK", "16 bits", "1 bit", "animated", "WebP", "BMP"],
)
def test_every_kind_of_picture_keeps_its_colour(data, colour):
    assert corner_of(data) == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("edge", [8001, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(edge):
    data = picture()
    header = b"IHDR" + struct.pack(">II", edge, edge) + data[24:29]

    with pytest.raises(ImageError, match="over 64 million pixels"):
        prepare_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "a")


def test_too_many_bytes_are_refused():
    with pytest.raises(ImageError, match="over 32 MB"):
        prepare_image(bytes(MAX_FILE_BYTES + 1), "a")


@pytest.mark.parametrize("data", [b"", b"<svg/>", noise()[:5000], picture(kind="TIFF")], ids=range(4))
def test_what_is_no_whole_picture_is_refused_by_name(data):
    with pytest.raises(ImageError, match=r"a\.png is damaged"):
        prepare_image(data, "a.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_file_with_random_damage_is_either_refused_or_sent_whole(kind):
    chance = random.Random(0)
    for _ in range(40):
        data = bytearray(picture(kind=kind))
        data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            image = prepare_image(bytes(data), "a")
        except ImageError:
            continue
        assert opened(image.data).convert("RGB").size == (image.width, image.height)
