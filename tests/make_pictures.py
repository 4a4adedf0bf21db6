"""Remakes the README's pictures from the real app on a scripted model: `python -m tests.make_pictures`."""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.support.screen import running
from tests.support.script import call, says, step
from tests.support.server import ScriptedServer

DOCS = Path(__file__).parents[1] / "docs"
CART = '''"""The shopping cart."""

from items import Item


def total(items: list[Item], discount: float = 0) -> float:
    """The price to pay. `discount` is a percentage."""
    subtotal = sum(item.price for item in items)
    return round(subtotal * (1 - discount), 2)
'''
ITEMS = """class Item:
    def __init__(self, price: float, quantity: int) -> None:
        self.price = price
        self.quantity = quantity
"""
TEST = """from cart import total
from items import Item


def test_quantity():
    assert total([Item(2, 3)]) == 6


def test_discount():
    assert total([Item(50, 1)], discount=10) == 45
"""
FINDINGS = """`total()` in **cart.py** has two faults:

| Case | Expected | Now |
| --- | ---: | ---: |
| 3 pens at 2.00 | 6.00 | 2.00 |
| 10% off 50.00 | 45.00 | -450.00 |

It ignores `quantity`, and takes the percentage for a fraction."""


def paint(strips):
    """The screen's cells as pixels, in DejaVu Sans Mono, which must be installed."""
    fonts = {
        False: ImageFont.truetype("DejaVuSansMono.ttf", 25),
        True: ImageFont.truetype("DejaVuSansMono-Bold.ttf", 25),
    }
    width, height, margin = 15, 29, 16
    size = strips[0].cell_length * width + 2 * margin, len(strips) * height + 2 * margin
    image = Image.new("RGB", size, next(iter(strips[0])).style.bgcolor.triplet.hex)
    pen = ImageDraw.Draw(image)
    for row, strip in enumerate(strips):
        for column, (character, style) in enumerate((c, segment.style) for segment in strip for c in segment.text):
            x, y = margin + column * width, margin + row * height
            pen.rectangle((x, y, x + width - 1, y + height - 1), style.bgcolor.triplet.hex)
            if character.strip():
                pen.text((x, y), character, style.color.triplet.hex, fonts[bool(style.bold)])
    return image


def after(seconds, reply):
    return lambda _: time.sleep(seconds) or reply


async def main(folder):
    os.environ.update(XDG_CONFIG_HOME=f"{folder}/config", XDG_DATA_HOME=f"{folder}/data")
    # For pytest, ruff and ty.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    project = Path(folder, "shop").resolve()
    project.mkdir()
    (project / "cart.py").write_text(CART)
    (project / "checkout.py").write_text("due = total(cart.items, discount=10)\n")
    (project / "items.py").write_text(ITEMS)
    (project / "test_cart.py").write_text(TEST)
    old = "item.price for item in items)\n    return round(subtotal * (1 - discount), 2)"
    new = "item.price * item.count for item in items)\n    return round(subtotal * (1 - discount / 100), 2)"
    look = call("search", pattern="total\\("), call("read_file", file_path="cart.py")
    fix = call("edit_file", file_path="cart.py", old_string=old, new_string=new)
    server = ScriptedServer().will(
        after(0.8, step(*look, reasoning="Find the function and its callers", usage=(912, 58, 0))),
        after(0.9, step(call("execute_command", command="pytest -q --tb=no"), usage=(1105, 24, 896))),
        after(1.6, says(FINDINGS, reasoning="Callers pass 10, not 0.1", usage=(1190, 131, 896))),
        after(1.1, step(fix, text="Both are in the last two lines.", usage=(1340, 84, 1280))),
    )
    flags = {"base_url": server.url, "model": "scripted", "context_window": 16_000, "language": "en"}
    flags["check_command"] = "pytest -q --tb=no"
    flags["prices"] = {"scripted": {"input": 1, "output": 4, "cached": 0.1}}
    async with running(project, flags, size=(132, 44)) as user:
        await user.say("Why are the cart totals wrong?")
        await user.sees("for a fraction")
        await user.finishes()
        await user.say("Fix both")
        await user.sees("Check failed")
        await user.sees("new error")
        for name, keys in (("screenshot", ()), ("inspector", ("ctrl+t", "up", "up", "enter", "left"))):
            await user.press(*keys)
            await user.pilot.pause(1)
            paint(user.strips).quantize(256).save(DOCS / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(scratch))
