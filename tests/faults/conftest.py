from tests.commands.conftest import sandboxed
from tests.tui.conftest import app, system_clipboard, terminal

__all__ = ["app", "sandboxed", "system_clipboard", "terminal"]
