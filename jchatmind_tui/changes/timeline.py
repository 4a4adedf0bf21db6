"""The records of change in a log, and which of them undo and redo would take back."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.core.events import Entry, FilesChanged, StoredChange


class Record(NamedTuple):
    """One `FilesChanged` event, without the parts that have been reverted."""

    id: int
    turn: int
    time: float
    event: FilesChanged
    tries: int = 0
    """How many undos, or redos, have had to leave this part."""


class Timeline:
    """Which records of change are in effect, and which undos could be taken back.

    An undo or a redo uses up only the files that it really restores. The rest of a record stays in effect.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._changes: dict[int, Record] = {}
        self._undos: dict[int, Record] = {}
        self._undone_by: dict[int, list[Record]] = {}
        for entry in entries:
            if isinstance(entry.event, FilesChanged):
                self._observe(Record(entry.id, entry.turn, entry.time, entry.event))

    @property
    def in_effect(self) -> list[Record]:
        """The changes that have not been undone, oldest first."""
        return [self._changes[number] for number in sorted(self._changes)]

    @property
    def turns(self) -> list[list[Record]]:
        """What each undo would take back, latest first."""
        return [list(records) for _, records in groupby(self.in_effect, key=lambda record: record.turn)][::-1]

    @property
    def latest_work(self) -> list[Record]:
        """The changes of the latest turn that changed a file."""
        return next((records for records in self.turns if net_changes(records)), [])

    @property
    def commands(self) -> list[list[Record]]:
        """What each revert of a command would take back, latest first."""
        return [[record] for record in reversed(self.in_effect) if record.event.by == "command"]

    @property
    def undos(self) -> list[list[Record]]:
        """What each redo would take back, latest first."""
        return [[self._undos[number]] for number in sorted(self._undos, reverse=True)]

    def since(self, position: int) -> list[Record]:
        """The changes still in effect that were recorded after the entry with this id."""
        return [record for record in self.in_effect if record.id > position]

    def _observe(self, record: Record) -> None:
        event = record.event
        if event.by == "undo":
            self._undone_by[record.id] = _take_back(self._changes, event)
            if event.is_revertible:
                self._undos[record.id] = record
        elif event.by == "redo":
            for undo in _take_back(self._undos, event):
                if event.is_revertible or not event.left:
                    self._changes |= {change.id: change for change in self._undone_by[undo.id]}
        else:
            self._changes[record.id] = record
            if event.is_revertible and not event.is_only_ignored:
                self._undos.clear()


def net_changes(records: Sequence[Record]) -> list[StoredChange]:
    """Each file that some records leave different from how they found it."""
    net = (
        StoredChange(name, chain[0].before, chain[-1].after, encoding=chain[-1].encoding)
        for name, chain in chains_of(records).items()
    )
    return [change for change in net if change.before != change.after]


def chains_of(records: Sequence[Record]) -> dict[str, list[StoredChange]]:
    """Each file's changes, in order, by its name."""
    chains: dict[str, list[StoredChange]] = {}
    for record in records:
        for change in record.event.files:
            chains.setdefault(change.name, []).append(change)
    return chains


def _take_back(records: dict[int, Record], reversal: FilesChanged) -> list[Record]:
    """Leave in `records` only what an undo or a redo did not restore. Returns its targets as they were."""
    targets = [records.pop(number) for number in reversal.reverts if number in records]
    finished = {change.name for change in reversal.files}
    finished |= {name for name, chain in chains_of(targets).items() if chain[0].before == chain[-1].after}
    finished_folders = {*reversal.folders_made, *reversal.folders_removed}
    for record in targets:
        event = record.event
        rest = replace(
            event,
            files=tuple(change for change in event.files if change.name not in finished),
            folders_made=tuple(folder for folder in event.folders_made if folder not in finished_folders),
            folders_removed=tuple(folder for folder in event.folders_removed if folder not in finished_folders),
        )
        if rest.is_revertible:
            records[record.id] = record._replace(event=rest, tries=record.tries + 1)
    return targets
