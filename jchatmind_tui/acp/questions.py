"""Our questions as an editor's permission requests: approvals, and trust in a project's settings."""

import asyncio
from collections.abc import Sequence

from acp import schema

from jchatmind_tui.acp.display import Shown, diffs, findings_text, literal
from jchatmind_tui.acp.editor import Editor, option
from jchatmind_tui.config.trust import TrustQuestion
from jchatmind_tui.core.events import ApprovalAsked, Entry, Signal
from jchatmind_tui.core.findings import Findings
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Changes, Checks, Question
from jchatmind_tui.core.rules import rules_for
from jchatmind_tui.core.wording import describe_question

_MAX_RULES_OFFERED = 2
# Some editors show only what the request itself holds, so it waits a moment for the checks.
_SECONDS_FOR_CHECKS = 3.0


class Approvals:
    """Asks an editor's user to approve proposals. Anything but a clear approval counts as a rejection."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._asked_about = ""

    def observe(self, item: Entry | Signal) -> None:
        """Remember which call the next question is about."""
        if isinstance(item, Entry) and isinstance(item.event, ApprovalAsked):
            self._asked_about = item.event.call_ids[0]

    async def ask(self, question: Question) -> Answer:
        call_id = self._asked_about
        self._asked_about = ""
        _, detail = describe_question(question)
        changes = question.proposal.files if isinstance(question.proposal, Changes) else ()
        shown_changes = await asyncio.to_thread(diffs, changes, self._editor.root)
        content = [*literal(tr(question.warning)), *literal(detail), *shown_changes]
        if not call_id:
            # A plan or a budget belongs to no call.
            return Answer("approved" if await self._editor.confirm(_title_of(question), content) else "rejected")
        if question.checks:
            return await self._ask_with_checks(question, question.checks, call_id, content)
        return await self._ask(question, call_id, content, Findings())

    async def _ask_with_checks(self, question: Question, checks: Checks, call_id: str, content: list[Shown]) -> Answer:
        """Ask with what the checks have found. What they find later updates the call while the user reads."""

        def with_findings() -> list[Shown]:
            return [*literal(findings_text(checks.findings)), *content]

        def show_findings() -> None:
            self._editor.show(schema.ToolCallProgress(tool_call_id=call_id, content=with_findings()))

        with checks.watched(show_findings):
            await checks.wait(_SECONDS_FOR_CHECKS)
            answer = await self._ask(question, call_id, with_findings(), checks.findings)
        return Answer("rejected") if answer.is_sent_back and not checks.findings.has_problems else answer

    async def _ask(self, question: Question, call_id: str, content: list[Shown], findings: Findings) -> Answer:
        choices = _choices(question, findings)
        chosen = await self._editor.ask(call_id, _title_of(question), content, [offered for offered, _ in choices])
        return next((answer for offered, answer in choices if offered.option_id == chosen), Answer("rejected"))


async def ask_trust(editor: Editor, questions: Sequence[TrustQuestion]) -> bool:
    """Ask whether to trust the project's own settings, and record a yes."""
    files = ", ".join(file for question in questions for file in question.files)
    lines = [tr(f"{editor.root} has settings of its own, in {files}. They would:")]
    lines += [f"• {tr(effect)}" for question in questions for effect in question.effects]
    yes = option("trust", tr("Trust them"), "allow_always")
    is_trusted = await editor.confirm(tr("Trust this folder's settings?"), literal("\n".join(lines)), yes)
    if is_trusted:
        for question in questions:
            question.grant()
    return is_trusted


def _title_of(question: Question) -> str:
    """A question's title in the user's language. A verb before a name is translated alone, as in the app."""
    title, _ = describe_question(question)
    verb = next((verb for verb in ("Change ", "Read ", "Call ", "Connect to ") if title.startswith(verb)), "")
    return f"{tr(verb.strip())} {title.removeprefix(verb)}" if verb else tr(title)


def _choices(question: Question, findings: Findings) -> list[tuple[schema.PermissionOption, Answer]]:
    """The options to offer, each with the answer that it stands for."""
    choices = [(option("allow", tr("Allow"), "allow_once"), Answer("approved"))]
    for rule in rules_for(question.proposal)[:_MAX_RULES_OFFERED]:
        always = option(f"always {rule}", tr(f"Always allow {rule}"), "allow_always")
        choices.append((always, Answer("approved", rule=rule)))
    choices.append((option("reject", tr("Reject"), "reject_once"), Answer("rejected")))
    is_checking = findings.servers_that("waiting") or (findings.command and not findings.current_run)
    if findings.has_problems or is_checking:
        fix = option("fix", tr("Have the problems fixed"), "reject_once")
        choices.append((fix, Answer("rejected", is_sent_back=True)))
    return choices
