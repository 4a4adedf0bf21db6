"""Listing the project's files with their signatures. No file is read."""

import time
from collections import deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from jchatmind_tui.changes.ignored import IgnoredTree, scan_ignored
from jchatmind_tui.core.threads import OnProgress
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.listing import Rules, entries_of, is_folder, is_ignored, rules_above, rules_in
from jchatmind_tui.workspace.signatures import Signature, has_settled, signature_of

MAX_FILES = 100_000


class Scan(NamedTuple):
    """What is in the project at one moment, by absolute path."""

    files: dict[str, Signature]
    folders: dict[str, Rules]
    """Each folder that was entered, with the ignore rules that hold in it."""
    unwatched: list[str]
    """The folders that were not entered, since the project has too many files."""
    ignored: dict[str, IgnoredTree]
    began_ns: int


class _Listing(NamedTuple):
    signature: Signature | None
    rules: Rules
    files: list[str]
    folders: list[str]
    ignored: list[str]


class Scanner:
    """Scans one project. A folder is listed again only when it has changed."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._listings: dict[str, _Listing] = {}

    def scan(self, on_progress: OnProgress) -> Scan:
        """Scan the project before a command."""
        return self._scan(on_progress, {}, (), MAX_FILES)

    def scan_after(self, rules: Mapping[str, Rules], unwatched: Collection[str], on_progress: OnProgress) -> Scan:
        """Scan the project after a command, with the ignore rules from before it.

        The earlier `rules` hold, since a file must not seem new because the command stopped ignoring it.
        """
        return self._scan(on_progress, rules, set(unwatched), 2 * MAX_FILES)

    def _scan(
        self, on_progress: OnProgress, earlier_rules: Mapping[str, Rules], skipped: Collection[str], max_files: int
    ) -> Scan:
        scan = Scan(files={}, folders={}, unwatched=[], ignored={}, began_ns=time.time_ns())
        tops = self._boundary.root, *self._boundary.added
        # Breadth first, so that in a huge project the files nearest the top are the ones that are watched.
        pending = deque((str(top), rules_above(self._boundary, top)) for top in tops)
        while pending:
            on_progress(len(scan.files), 0)
            folder, inherited = pending.popleft()
            if folder in skipped or len(scan.files) >= max_files:
                scan.unwatched.append(folder)
                continue
            rules = earlier_rules[folder] if folder in earlier_rules else inherited + rules_in(folder)
            listing = self._list(folder, rules)
            scan.folders[folder] = rules
            for path in listing.files:
                if signature := signature_of(path):
                    scan.files[path] = signature
            scan.ignored.update(scan_ignored(listing.ignored))
            pending.extend((inner, rules) for inner in listing.folders)
        return scan

    def _list(self, folder: str, rules: Rules) -> _Listing:
        signature = signature_of(folder)
        known = self._listings.get(folder)
        if known and (known.signature, known.rules) == (signature, rules):
            return known
        listing = _Listing(signature, rules, files=[], folders=[], ignored=[])
        for entry in sorted(entries_of(folder), key=lambda entry: entry.name):
            if is_ignored(entry, rules):
                listing.ignored.append(entry.path)
            elif is_folder(entry):
                listing.folders.append(entry.path)
            else:
                listing.files.append(entry.path)
        if has_settled(signature):
            self._listings[folder] = listing
        return listing
