"""The facts with which a turn that changed files ends. They come from events, never from what the model says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from jchatmind_tui.changes.timeline import Record, Timeline, net_changes
from jchatmind_tui.changes.weakened_tests import weakened_tests
from jchatmind_tui.core.check_commands import ends_in_a_check, hides_its_status, runs_a_check
from jchatmind_tui.core.events import (
    CallAdded,
    CallFinished,
    ChangesProposed,
    Entry,
    FilesChanged,
    ProposalChecked,
    ReplyReceived,
)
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
    """Changes that are recorded after the entry with this id were not there when it ran."""
    command: str
    summary: str
    has_failed: bool
    is_check: bool
    doubt: str = ""
    """Why its success would not show that the files on the disk pass."""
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
    elif check.doubt:
        yield Fact("warning", "Last check", check.command, check.doubt)
    elif changed_after:
        yield Fact("plain", "Last check", check.command, check.summary)
    else:
        yield Fact("good", "Last check", check.command, f"{check.summary}; no change since")
    if changed_after:
        yield Fact("warning", "Changed after it", some_of(changed_after, _MAX_FILES))


def _tests(changes: list[FilesChanged]) -> Iterator[Fact]:
    weakened = weakened_tests(changes)
    for name, edits in list(weakened.items())[:_MAX_TEST_FILES]:
        quoted = [edit for sign in "-+" for edit in [one for one in edits if one[0] == sign][:_MAX_QUOTED_EACH_WAY]]
        yield Fact("warning", "Test changed", name, "the test may be weaker", quoted)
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
    by_call: dict[str, list[Entry]] = defaultdict(list)
    for entry in turn:
        match entry.event:
            case ReplyReceived(message=message):
                calls |= {call.id: call for call in message.calls}
            case CallAdded(call=call):
                calls[call.id] = call
                by_call[call.id].append(entry)
            case ChangesProposed(call_ids=[call_id]) | FilesChanged(call_id=call_id):
                by_call[call_id].append(entry)
            case ProposalChecked(findings=findings, outcome="applied") if run := findings.current_run:
                command = one_line(findings.command, _MAX_COMMAND_CHARACTERS)
                yield _Run(entry.id, command, run.summary, not run.has_passed, is_check=True, is_trial=True)
            case CallFinished(call_id=call_id, outcome="ok" | "failed") as result if call_id in calls:
                if command_of(calls[call_id]):
                    yield _run_of(calls[call_id], by_call[call_id], entry.id, result)


def _run_of(call: ToolCall, earlier: list[Entry], position: int, result: CallFinished) -> _Run:
    """A finished command. `earlier` are the entries about it from before its result."""
    text = command_of(call)
    events = [entry.event for entry in earlier]
    is_the_check = any(isinstance(event, CallAdded) and event.by == "check" for event in events)
    is_job = bool((call.parsed_arguments() or {}).get("background"))
    is_check = is_the_check or (not is_job and runs_a_check(text))
    run = _Run(position, one_line(text, _MAX_COMMAND_CHARACTERS), result.summary, result.outcome == "failed", is_check)
    if not is_check:
        return run
    proposed = {(one.name, one.after) for event in events if isinstance(event, ChangesProposed) for one in event.files}
    landed = {(one.name, one.after) for event in events if isinstance(event, FilesChanged) for one in event.files}
    if not proposed <= landed:
        return run._replace(doubt="only a part of its changes was applied")
    if is_the_check:
        return run
    if hides_its_status(text):
        return run._replace(doubt="a later command hides its exit status")
    return run if ends_in_a_check(text) or not earlier else run._replace(position=earlier[0].id - 1)
