"""Writing a message, and taking text out of the conversation."""

from typing import TYPE_CHECKING

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import ReplyReceived
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.dialogs import Chooser, Option
from jchatmind_tui.tui.drawing.prose import parser
from jchatmind_tui.tui.editor import edit
from jchatmind_tui.tui.language import tr

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp

_MAX_REPLIES = 20


async def history(app: "ChatApp", _: str) -> None:
    sent = app.main.composer.sent
    options = [Option(one_line(text, 68), haystack=text) for text in sent]
    if (picked := await app.ask(Chooser(tr("History"), "", options, searches=True))) is not None:
        app.main.composer.put_back([sent[picked]])


def editor(app: "ChatApp", _: str) -> None:
    app.main.composer.set_text(edit(app, app.main.composer.whole_text, "message.md").removesuffix("\n"))


def expand(app: "ChatApp", _: str) -> None:
    app.main.composer.set_text(app.main.composer.whole_text)


def withdraw(app: "ChatApp", _: str) -> None:
    app.main.composer.put_back(app.session.take_undelivered())
    app.main.update_status()


async def copy(app: "ChatApp", _: str) -> None:
    replies = (entry.event for entry in app.runtime.agent.log.entries if isinstance(entry.event, ReplyReceived))
    texts = [r.message.text for r in replies if r.message.text and r.purpose == "step" and r.state != "discarded"]
    sources: list[tuple[str, str]] = []
    for text in reversed(texts[-_MAX_REPLIES:]):
        fences = (token for token in parser().parse(text) if token.type == "fence")
        sources += [(text, tr("reply")), *((fence.content, fence.info or tr("code")) for fence in fences)]
    if not sources:
        raise SetupError(tr("There is no reply to copy yet."))
    options = [Option(one_line(text, 56), kind, text) for text, kind in sources]
    if (picked := await app.ask(Chooser(tr("Copy"), "", options)) if len(sources) > 1 else 0) is not None:
        await app.copy(sources[picked][0])
