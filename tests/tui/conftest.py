import contextlib

import pytest

from tests.support.assistant import until
from tests.support.screen import running
from tests.support.terminal import Terminal


@pytest.fixture
def app(server, project):
    """Opens the app on the scripted model, ready for a message."""

    @contextlib.asynccontextmanager
    async def open_app(size=(120, 36), choice=None, **flags):
        async with running(project, {"model": "scripted", "base_url": server.url} | flags, size, choice) as user:
            await until(lambda: user.app.session.runtime)
            yield user

    return open_app


@pytest.fixture
def terminal(server, project):
    opened = []

    def open_terminal(*arguments, **options):
        opened.append(Terminal(["--base-url", server.url, "-m", "scripted", *arguments], project, **options))
        opened[-1].sees("scripted")
        return opened[-1]

    yield open_terminal
    for terminal in opened:
        terminal.close()


@pytest.fixture(autouse=True)
def system_clipboard(monkeypatch):
    """Whoever runs the tests keeps their own clipboard."""
    copied = []
    monkeypatch.setattr("pyperclip.copy", copied.append)
    return copied
