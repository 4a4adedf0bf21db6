from tests.tui.conftest import app, system_clipboard, terminal

__all__ = ["app", "system_clipboard", "terminal"]
