"""The facts with which a turn that changed files ends. They come from events, never from what the model says."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from jchatmind_tui.changes.timeline import Record, Timeline, net_changes
from jchatmind_tui.changes.weakened_tests import weakened_tests
from jchatmind_tui.core.check_commands import hides_its_status, runs_a_check
from jchatmind_tui.core.events import CallAdded, CallFinished, Entry, FilesChanged, ProposalChecked, ReplyReceived
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.text import counted, listed, one_line
from jchatmind_tui.core.wording import LOSS_REASONS, most_serious_first, some_of
from jchatmind_tui.tools.labels import command_of

_MAX_FILES = 6
_MAX_FAILED_COMMANDS = 3
_MAX_COMMAND_CHARACTERS = 60
_MAX_TEST_FILES = 3
_MAX_QUOTED_EACH_WAY = 2


class Fact(NamedTuple):
    """One line of a turn's facts."""

    tone: Literal["plain", "good", "bad", "warning"]
    label: str
    subject: str = ""
    """Names or a command. It is never translated."""
    remark: str = ""
    quoted: Sequence[str] = ()
    """Commands, each after `$`, or lines of a diff, each after its `-` or `+`."""


class _Run(NamedTuple):
    position: int
    command: str
    summary: str
    has_failed: bool
    is_check: bool
    hides_status: bool = False
    is_trial: bool = False
    """Whether it ran on a proposal, before that was written."""


def facts_of(turn: Sequence[Entry]) -> list[Fact]:
    """The facts of one turn, from its entries."""
    records = Timeline(turn).in_effect
    changes = [record.event for record in records]
    runs = list(_runs_in(turn))
    facts = [*_files(records), *_failures(runs)]
    check = next((run for run in reversed(runs) if run.is_check), None)
    if check:
        later = (record.event for record in records if record.id > check.position)
        names = [change.name for event in later for change in event.files if not change.is_ignored]
        facts += _last_check(check, list(dict.fromkeys(names)))
    else:
        facts.append(Fact("warning", "Last check", remark="none was run"))
    return [*facts, *_tests(changes), *_losses(changes)]


def _files(records: Sequence[Record]) -> Iterator[Fact]:
    names: dict[str, list[str]] = {"Edited": [], "Created": [], "Deleted": []}
    for change in net_changes(records):
        label = "Edited" if change.after else "Deleted"
        names[label if change.before else "Created"].append(change.name)
    return (Fact("plain", label, some_of(some, _MAX_FILES)) for label, some in names.items() if some)


def _failures(runs: list[_Run]) -> Iterator[Fact]:
    commands = [run for run in runs if not run.is_trial]
    if failed := [run.command for run in commands if run.has_failed]:
        count = f"{len(failed)} of {counted(len(commands), 'command')}"
        quoted = [f"${command}" for command in dict.fromkeys(failed)]
        yield Fact("bad", "Failed", remark=count, quoted=quoted[-_MAX_FAILED_COMMANDS:])


def _last_check(check: _Run, changed_after: list[str]) -> Iterator[Fact]:
    if check.has_failed:
        yield Fact("bad", "Last check", check.command, check.summary)
    elif check.hides_status:
        yield Fact("warning", "Last check", check.command, "a later command hides its exit status")
    elif changed_after:
        yield Fact("plain", "Last check", check.command, check.summary)
    else:
        yield Fact("good", "Last check", check.command, f"{check.summary}; no change since")
    if changed_after:
        yield Fact("warning", "Changed since", some_of(changed_after, _MAX_FILES))


def _tests(changes: list[FilesChanged]) -> Iterator[Fact]:
    weakened = weakened_tests(changes)
    for name, edits in list(weakened.items())[:_MAX_TEST_FILES]:
        quoted = [edit for sign in "-+" for edit in [one for one in edits if one[0] == sign][:_MAX_QUOTED_EACH_WAY]]
        yield Fact("warning", "Test changed", name, "it may demand less now", quoted)
    if others := list(weakened)[_MAX_TEST_FILES:]:
        yield Fact("warning", "Test changed", some_of(others, _MAX_FILES))


def _losses(changes: list[FilesChanged]) -> Iterator[Fact]:
    names: dict[str, dict[str, None]] = {}
    for loss in most_serious_first([loss for event in changes for loss in event.beyond_undo]):
        names.setdefault(LOSS_REASONS[loss.reason], {})[loss.name] = None
    return (Fact("warning", "Beyond undo", listed(list(some), _MAX_FILES), why) for why, some in names.items())


def _runs_in(turn: Sequence[Entry]) -> Iterator[_Run]:
    """The commands that ran to their end, and the checks that ran on exactly what was then written."""
    calls: dict[str, ToolCall] = {}
    checks = set()
    for entry in turn:
        match entry.event:
            case ReplyReceived(message=message):
                calls |= {call.id: call for call in message.calls}
            case CallAdded(call=call, by=by):
                calls[call.id] = call
                if by == "check":
                    checks.add(call.id)
            case ProposalChecked(findings=findings, outcome="applied") if run := findings.current_run:
                command = one_line(findings.command, _MAX_COMMAND_CHARACTERS)
                yield _Run(entry.id, command, run.summary, not run.has_passed, is_check=True, is_trial=True)
            case CallFinished(call_id=call_id, outcome="ok" | "failed") as result if call_id in calls:
                if command_of(calls[call_id]):
                    yield _run_of(entry.id, calls[call_id], result, is_the_check=call_id in checks)


def _run_of(position: int, call: ToolCall, result: CallFinished, *, is_the_check: bool) -> _Run:
    text = command_of(call)
    is_job = bool((call.parsed_arguments() or {}).get("background"))
    return _Run(
        position=position,
        command=one_line(text, _MAX_COMMAND_CHARACTERS),
        summary=result.summary,
        has_failed=result.outcome == "failed",
        is_check=is_the_check or (not is_job and runs_a_check(text)),
        hides_status=not is_the_check and hides_its_status(text),
    )
