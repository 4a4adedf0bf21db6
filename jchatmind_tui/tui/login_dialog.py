"""The dialog that is open while the user logs in to an MCP server."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.style import Style
from textual.widgets import Input, Label

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.tools.mcp.login import Login
from jchatmind_tui.tui.clipboard import copy_to_clipboard
from jchatmind_tui.tui.dialogs import Dialog
from jchatmind_tui.tui.drawing.blocks import as_content, printable


class LoginDialog(Dialog[None]):
    """Shows the address of the login page, and takes the address at which a browser on another machine ended."""

    def __init__(self, server: str, login: Login) -> None:
        super().__init__(tr(f"Log in to {server}"), tr("Enter copy the address · Esc cancel"))
        self._login = login
        self._remark = Label(classes="field")

    def compose(self) -> ComposeResult:
        url = printable(self._login.url)
        advice = tr(
            "If the browser is on another machine, it ends at a page that does not load. Paste that address here."
        )
        yield self.framed(
            Vertical(
                Label(as_content(tr("Log in on this page:")), classes="field"),
                Label(Content(url).stylize("$accent").stylize(Style(link=url))),
                Label(as_content(advice), classes="field"),
                Input(compact=True),
                self._remark,
            )
        )

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._remark.update(as_content(await self._act_on(event.value.strip()), "$accent"))
        except SetupError as error:
            self._remark.update(as_content(tr(str(error)), "$error"))
        event.input.clear()

    async def _act_on(self, typed: str) -> str:
        """Take a pasted address, or copy that of the login page if nothing was typed. Returns what to tell the user."""
        if typed:
            self._login.paste(typed)
            return tr("Checking…")
        is_copied = await copy_to_clipboard(self.app, self._login.url)
        return tr("Copied." if is_copied else "Sent to the terminal, as there is no clipboard")
