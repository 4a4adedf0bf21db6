"""The editor, as one conversation sees it: it is shown updates in order, and asked questions."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from acp import Client, RequestError, schema

from jchatmind_tui.acp.display import Shown, Update
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import new_call_id
from jchatmind_tui.core.text import visible


def option(option_id: str, name: str, kind: schema.PermissionOptionKind) -> schema.PermissionOption:
    """One of the answers that a question offers."""
    return schema.PermissionOption(option_id=option_id, name=visible(name), kind=kind)


class Editor:
    """The editor of one conversation: sends it updates in order, and asks its user questions."""

    def __init__(self, client: Client, session_id: str, root: Path) -> None:
        self.session_id = session_id
        self.root = root
        self._client = client
        self._outbox: list[Update] = []
        self._sending: asyncio.Task[None] | None = None
        self._requests: set[asyncio.Task[str]] = set()
        self._cancellations = 0

    def show(self, update: Update) -> None:
        """Queue an update for the editor."""
        self._outbox.append(update)
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def caught_up(self) -> None:
        """Wait until every queued update has been sent."""
        if self._sending:
            await asyncio.shield(self._sending)

    async def ask(
        self, call_id: str, title: str, content: list[Shown], options: Sequence[schema.PermissionOption]
    ) -> str:
        """Ask about a call, and return the id of the chosen option. Empty if the user chose none of them."""
        call = schema.ToolCallUpdate(tool_call_id=call_id, title=visible(title), content=content)
        request = asyncio.create_task(self._request(call, list(options)))
        self._requests.add(request)
        try:
            await asyncio.wait([request])
        finally:
            self._requests.discard(request)
            request.cancel()
        return "" if request.cancelled() else request.result()

    async def confirm(self, title: str, content: list[Shown], yes: schema.PermissionOption | None = None) -> bool:
        """Ask about something that is no call. It gets a row of its own, since the protocol asks only about calls."""
        yes = yes or option("allow", tr("Allow"), "allow_once")
        call_id = new_call_id()
        self.show(schema.ToolCallStart(tool_call_id=call_id, title=visible(title)))
        chosen = ""
        try:
            chosen = await self.ask(call_id, title, content, [yes, option("reject", tr("Reject"), "reject_once")])
        finally:
            is_confirmed = chosen == yes.option_id
            self.show(schema.ToolCallProgress(tool_call_id=call_id, status="completed" if is_confirmed else "failed"))
        return is_confirmed

    def cancel(self) -> None:
        """Note that the user has cancelled, and withdraw the open questions."""
        self._cancellations += 1
        for request in self._requests:
            request.cancel()

    def watch_cancellation(self) -> Callable[[], bool]:
        """A function that says whether the user has cancelled since this call."""
        before = self._cancellations
        return lambda: self._cancellations != before

    async def _request(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str:
        await self.caught_up()
        with suppress(RequestError, ConnectionError, ValueError):
            response = await self._client.request_permission(self.session_id, call, options)
            match response.outcome:
                case schema.AllowedOutcome(option_id=chosen) if any(one.option_id == chosen for one in options):
                    return chosen
        return ""

    async def _send(self) -> None:
        while self._outbox:
            updates = self._outbox
            self._outbox = []
            with suppress(ConnectionError):
                for update in updates:
                    await self._client.session_update(self.session_id, update)
