"""The records of change in a log, and which of them undo and redo would take back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.core.events import Entry, FilesChanged, Noticed, StoredChange


class Record(NamedTuple):
    id: int
    turn: int
    time: float
    event: FilesChanged
    tried: bool = False
    """Whether this is what an undo had to leave."""


class Timeline:
    """Which records of change are in effect, and which undos could be taken back.

    What an undo had to leave stays in effect for one more undo, and no longer.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        in_effect: dict[int, Record] = {}
        undone: list[list[Record]] = []
        self.undos: list[Record] = []
        for entry in entries:
            match event := entry.event:
                case FilesChanged(by="undo"):
                    undone.append([in_effect.pop(number) for number in event.reverts if number in in_effect])
                    self.undos.append(Record(entry.id, entry.turn, entry.time, event))
                case FilesChanged(by="redo"):
                    in_effect |= {record.id: record for record in undone.pop()}
                    self.undos.pop()
                case FilesChanged():
                    in_effect[entry.id] = Record(entry.id, entry.turn, entry.time, event)
                    self.undos.clear()
                case Noticed("not_restored", {"by": "undo"}) if self.undos:
                    in_effect |= _remains(undone[-1], self.undos[-1].event)
        self.in_effect = [in_effect[number] for number in sorted(in_effect)]

    @property
    def last_turn(self) -> list[Record]:
        return [record for record in self.in_effect if record.turn == self.in_effect[-1].turn]

    @property
    def last_command(self) -> list[Record]:
        return [record for record in self.in_effect if record.event.by == "command"][-1:]

    def since(self, position: int) -> list[Record]:
        return [record for record in self.in_effect if record.id > position]

    def net_changes(self) -> list[StoredChange]:
        chains = chains_of(self.in_effect).items()
        net = (StoredChange(name, chain[0].before, chain[-1].after) for name, chain in chains)
        return [change for change in net if change.before != change.after]


def _remains(records: list[Record], undo: FilesChanged) -> dict[int, Record]:
    if all(record.tried for record in records):
        return {}
    restored = {change.name for change in undo.files}
    remains = {}
    for record in records:
        files = tuple(change for change in record.event.files if change.name not in restored)
        remains[record.id] = record._replace(event=replace(record.event, files=files), tried=True)
    return remains


def chains_of(records: Sequence[Record]) -> dict[str, list[StoredChange]]:
    chains: dict[str, list[StoredChange]] = {}
    for record in records:
        for change in record.event.files:
            chains.setdefault(change.name, []).append(change)
    return chains
