"""Undo and redo, as the app does them."""

import os

from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import plan_next


def tree(folder):
    def state(path):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return content, path.lstat().st_mode

    return {str(path.relative_to(folder)): state(path) for path in folder.rglob("*")}


def carry_out(restoration, assistant):
    """Returns the names of the files that were restored."""
    restoration.write()
    return [change.name for change in restoration.record(assistant.log).files]


def take_back(assistant, candidates, by="undo"):
    """Returns the names of the files that were restored, and the reasons for those that were left."""
    restoration = plan_next(assistant.runtime.boundary.root, candidates, by, assistant.log.contents)
    return (carry_out(restoration, assistant), restoration.left) if restoration else ([], {})


def revert(assistant, records):
    return take_back(assistant, [records])


def undo(assistant):
    return take_back(assistant, Timeline(assistant.log.entries).turns)


def redo(assistant):
    return take_back(assistant, Timeline(assistant.log.entries).undos, "redo")
