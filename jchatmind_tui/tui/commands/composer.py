"""Writing a message, and taking text out of the conversation."""

import asyncio
import os
from typing import TYPE_CHECKING

from textual import events

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import ReplyReceived
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import one_line
from jchatmind_tui.core.threads import run_in_daemon_thread
from jchatmind_tui.tools.images import load_users_image
from jchatmind_tui.tui.attachments import picture_on_clipboard, picture_paths
from jchatmind_tui.tui.clipboard import text_on_clipboard
from jchatmind_tui.tui.dialogs import Chooser, Option
from jchatmind_tui.tui.drawing.prose import parser
from jchatmind_tui.tui.editor import edit

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp

_MAX_REPLIES = 20
_CLIPBOARD_SECONDS = 10


async def history(app: "ChatApp", _: str) -> None:
    """Search the sent messages, and put the chosen one in the composer."""
    sent = app.main.composer.sent
    options = [Option(one_line(text, 68), haystack=text) for text in sent]
    picked = await app.ask(Chooser(tr("History"), "", options, searches=True))
    if picked is not None:
        app.main.composer.put_back([sent[picked]])


async def editor(app: "ChatApp", _: str) -> None:
    """Edit the draft message in the user's editor."""
    composer = app.main.composer
    draft = composer.whole_text
    edited = await edit(app, draft, "message.md")
    # A turn that ended meanwhile may have put undelivered messages in front of the draft.
    composer.set_text(composer.whole_text.removesuffix(draft) + edited.removesuffix("\n"))


def image(app: "ChatApp", file: str) -> None:
    """Attach the named picture, or else paste the clipboard, whether it holds a picture or text."""

    async def attach() -> None:
        with app.showing_errors():
            await (_attach_file(app, file) if file else _paste_clipboard(app))

    app.main.focus_composer()
    # In the composer's own queue, so that an Enter which follows waits for the picture.
    app.main.composer.post_message(events.Callback(attach))


async def _attach_file(app: "ChatApp", file: str) -> None:
    paths = await asyncio.to_thread(picture_paths, file) or [str(app.launch.root / os.path.expanduser(file))]
    await app.main.composer.attach([await asyncio.to_thread(load_users_image, path) for path in paths])


async def _paste_clipboard(app: "ChatApp") -> None:
    try:
        async with asyncio.timeout(_CLIPBOARD_SECONDS):
            picture = await run_in_daemon_thread(lambda: picture_on_clipboard(tr("clipboard")))
            text = "" if picture else await run_in_daemon_thread(text_on_clipboard) or app.clipboard
    except TimeoutError:
        raise SetupError("The clipboard does not answer. Paste or drop the picture's path instead.") from None
    if picture:
        await app.main.composer.attach([picture])
    elif text:
        app.main.composer.type_over(await app.main.composer.as_inserted(text))
    else:
        raise SetupError(
            "Found nothing on this machine's clipboard. On Linux, that needs wl-paste or xclip. "
            "You can also paste or drop a picture's path."
        )


def expand(app: "ChatApp", _: str) -> None:
    """Replace the labels of large pastes with their text."""
    composer = app.main.composer
    composer.set_text(composer.whole_text)


def withdraw(app: "ChatApp", _: str) -> None:
    """Move the queued messages back to the composer."""
    app.main.composer.put_back(app.session.take_undelivered())
    app.main.update_status()


async def copy(app: "ChatApp", _: str) -> None:
    """Copy a recent reply, or one of its code blocks, to the clipboard."""
    agent = app.runtime.agent
    replies = (entry.event for entry in agent.log.entries if isinstance(entry.event, ReplyReceived))
    texts = [r.message.text for r in replies if r.message.text and r.purpose == "step" and r.state != "discarded"]
    sources: list[tuple[str, str]] = []
    for text in reversed(texts[-_MAX_REPLIES:]):
        fences = (token for token in parser().parse(text) if token.type == "fence")
        sources += [(text, tr("reply")), *((fence.content, fence.info or tr("code")) for fence in fences)]
    if not sources:
        raise SetupError(tr("There is no reply to copy yet."))
    options = [Option(one_line(text, 56), kind, text) for text, kind in sources]
    picked = await app.ask(Chooser(tr("Copy"), "", options)) if len(sources) > 1 else 0
    if picked is not None:
        await app.copy(sources[picked][0])
