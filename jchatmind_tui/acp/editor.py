"""The editor, as one conversation sees it: it is shown updates in order, and asked questions."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from acp import Client, RequestError, schema

from jchatmind_tui.acp.updates import Update, diffs, literal
from jchatmind_tui.core.events import ApprovalAsked, Entry, Signal
from jchatmind_tui.core.messages import new_call_id
from jchatmind_tui.core.proposals import Answer, Changes, Plan, Question
from jchatmind_tui.core.rules import rules_for
from jchatmind_tui.core.text import visible
from jchatmind_tui.core.wording import describe_question

_MAX_RULES_OFFERED = 2


class _Option(NamedTuple):
    name: str
    kind: schema.PermissionOptionKind
    answer: Answer


class Editor:
    """The editor of one conversation: sends it updates in order, and asks it for approvals."""

    def __init__(self, client: Client, session_id: str, root: Path) -> None:
        self._client = client
        self._session_id = session_id
        self._root = root
        self._outbox: list[Update] = []
        self._sending: asyncio.Task[None] | None = None
        self._asked_about = ""

    def show(self, update: Update) -> None:
        """Queue an update for the editor."""
        self._outbox.append(update)
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def caught_up(self) -> None:
        """Wait until every queued update has been sent."""
        if self._sending:
            await asyncio.shield(self._sending)

    def observe(self, item: Entry | Signal) -> None:
        """Remember which call the next approval question is about."""
        if isinstance(item, Entry) and isinstance(item.event, ApprovalAsked):
            self._asked_about = item.event.call_ids[0]

    async def ask(self, question: Question) -> Answer:
        """Ask the editor's user to approve a proposal."""
        call_id = self._asked_about
        self._asked_about = ""
        if call_id:
            return await self._request(question, call_id)
        # A plan or a budget belongs to no call, and the protocol asks only about calls.
        call_id = new_call_id()
        title, _ = describe_question(question)
        self.show(schema.ToolCallStart(tool_call_id=call_id, title=title))
        answer = await self._request(question, call_id)
        is_approved = answer.verdict == "approved"
        self.show(schema.ToolCallProgress(tool_call_id=call_id, status="completed" if is_approved else "failed"))
        if is_approved and isinstance(question.proposal, Plan):
            self.show(schema.CurrentModeUpdate(current_mode_id=question.proposal.mode))
        return answer

    async def _request(self, question: Question, call_id: str) -> Answer:
        """Send a permission request. Anything but a clear approval counts as a rejection."""
        title, detail = describe_question(question)
        changes = question.proposal.files if isinstance(question.proposal, Changes) else ()
        content = [*literal(question.warning), *literal(detail), *diffs(changes, self._root)]
        call = schema.ToolCallUpdate(tool_call_id=call_id, title=visible(title), content=content)
        options = _options_for(question)
        offered = [schema.PermissionOption(option_id=id_, name=o.name, kind=o.kind) for id_, o in options.items()]
        await self.caught_up()
        with suppress(RequestError, ConnectionError, ValueError):
            response = await self._client.request_permission(self._session_id, call, offered)
            match response.outcome:
                case schema.AllowedOutcome(option_id=chosen) if chosen in options:
                    return options[chosen].answer
        return Answer("rejected")

    async def _send(self) -> None:
        while self._outbox:
            updates = self._outbox
            self._outbox = []
            with suppress(ConnectionError):
                for update in updates:
                    await self._client.session_update(self._session_id, update)


def _options_for(question: Question) -> dict[str, _Option]:
    always = {
        f"always {rule}": _Option(visible(f"Always allow {rule}"), "allow_always", Answer("approved", rule=rule))
        for rule in rules_for(question.proposal)[:_MAX_RULES_OFFERED]
    }
    return {
        "allow": _Option("Allow", "allow_once", Answer("approved")),
        **always,
        "reject": _Option("Reject", "reject_once", Answer("rejected")),
    }
