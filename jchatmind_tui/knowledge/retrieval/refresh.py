"""Bringing the index up to date with its sources."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from jchatmind_tui.core.events import Progress
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.knowledge.retrieval.files import Files
from jchatmind_tui.knowledge.retrieval.index import Index, Versions
from jchatmind_tui.knowledge.retrieval.messages import Messages, is_message
from jchatmind_tui.knowledge.retrieval.passages import passages_of
from jchatmind_tui.workspace.boundary import holds_private_key

_SOURCES_PER_COMMIT = 250


@dataclass
class Refresher:
    """Updates the index when files and messages change."""

    files: Files
    messages: Messages
    redactor: Redactor
    check_open: Callable[[], None]
    needs_redaction_check: bool = True
    """Whether to scan all indexed text for secrets, since a key may have been configured after it was indexed."""

    def refresh(self, index: Index, notify: Callable[[Progress], None]) -> Versions:
        """Update the index, and return the versions of the sources that it now holds."""
        current = self.files.versions(self.check_open) | self.messages.versions()
        known = index.versions()
        unredacted = self._unredacted(index) if self.needs_redaction_check else set()
        gone = known.keys() - current.keys()
        for key in gone | unredacted:
            self.check_open()
            index.remove(key)
            del known[key]
        # These were withdrawn rather than merely deleted: a message, or a file that is now ignored or secret.
        if unredacted or any(is_message(key) or os.path.lexists(key) for key in gone):
            index.purge()
        self._update(index, known, current, notify)
        index.commit()
        self.needs_redaction_check = False
        return current

    def _unredacted(self, index: Index) -> set[str]:
        """The keys of the sources whose indexed text still holds something that the redactor would remove."""
        return {key for key, text in index.texts() if self.redactor.clean(text) != text}

    def _update(self, index: Index, known: Versions, current: Versions, notify: Callable[[Progress], None]) -> None:
        """Index the new and changed sources, redacted. A source that holds a private key gets no passages."""
        stale = [key for key, version in current.items() if version is None or known.get(key) != version]
        is_long = len(stale) > (_SOURCES_PER_COMMIT if known else 0)
        try:
            for done, key in enumerate(stale):
                self.check_open()
                if is_long and done % _SOURCES_PER_COMMIT == 0:
                    index.commit()
                    notify(Progress("Indexing", done / len(stale)))
                if key in known:
                    index.remove(key)
                reader = self.messages if is_message(key) else self.files
                title, text = self.redactor.clean(reader.read(key))
                index.add(key, current[key], () if holds_private_key(text) else passages_of(key, title, text))
        finally:
            if is_long:
                notify(Progress(""))
