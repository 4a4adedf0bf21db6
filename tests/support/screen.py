"""The real app under Textual's pilot."""

import contextlib
import os

from rich.cells import cell_len
from textual import events

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.tui.app import ChatApp
from tests.support.assistant import until


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.main = app, pilot, app.main

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    async def sees(self, text):
        try:
            await until(lambda: text in self.text)
        except TimeoutError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.text}") from None

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def click(self, text, times=1):
        """Click the last place where this text is shown."""
        await self.sees(text)
        y, row = [(y, strip.text) for y, strip in enumerate(self.strips) if text in strip.text][-1]
        await self.pilot.click(offset=(cell_len(row[: row.index(text)]), y), times=times)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def say(self, text):
        await self.paste(text)
        await self.press("enter")

    async def talk(self, *exchanges):
        """Say each message, and wait for its reply and the end of its turn."""
        for message, reply in exchanges:
            await self.say(message)
            await self.sees(reply)
            await self.finishes()

    async def finishes(self):
        await until(lambda: not self.app.session.is_busy)


@contextlib.asynccontextmanager
async def running(root, flags, size=(120, 36), choice=None):
    app = ChatApp(Launch(root, flags, os.environ), choice or ConversationChoice())
    async with app.run_test(size=size) as pilot:
        yield User(app, pilot)
