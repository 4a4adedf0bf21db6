"""Which version of each file the model knows in full. Overwriting any other would lose work."""

from jchatmind_tui.core.events import (
    CallFinished,
    ContextCompacted,
    ContextEdited,
    Event,
    FilesChanged,
    RequestSent,
    Rewound,
)
from jchatmind_tui.core.proposals import FileView


class ReadTracker:
    """Tracks which lines of each file the model has read. It is built from the log, so it survives a resume."""

    def __init__(self) -> None:
        self._views: dict[str, list[FileView]] = {}
        self._unsent: list[Event] = []

    def observe(self, event: Event) -> None:
        """Take in an event. A result counts only from the next request, since the model has not seen it before."""
        if isinstance(event, CallFinished | FilesChanged):
            self._unsent.append(event)
        elif isinstance(event, ContextCompacted | Rewound) or (
            isinstance(event, ContextEdited) and event.action == "drop"
        ):
            # A file is rewritten from memory only while its text is there to remember.
            self._views.clear()
            if not isinstance(event, ContextCompacted) or event.clip or not event.keeps_last_step:
                self._unsent.clear()
        elif isinstance(event, RequestSent) and event.purpose == "step":
            while self._unsent:
                self._learn(self._unsent.pop(0))

    def _learn(self, event: Event) -> None:
        """Note what the model has read. A file it changes counts as seen if it is new or was known before."""
        match event:
            case CallFinished(viewed=FileView() as view):
                same_version = [v for v in self._views.get(view.name, []) if v.digest == view.digest]
                self._views[view.name] = sorted({*same_version, view}, key=lambda view: view.first)
            case FilesChanged(by="hook"):
                # The model is shown what a hook, such as a formatter, has made of a file that it knows.
                for change in event.files:
                    if change.before and change.after and self.knows(change.name, change.before.digest):
                        self._know(change.name, change.after.digest)
            case FilesChanged(by="model"):
                moved = {
                    change.before.digest: self.knows(change.name, change.before.digest)
                    for change in event.files
                    if change.before and not change.after
                }
                for change in event.files:
                    before, after = change.before, change.after
                    if not after:
                        continue
                    is_known = self.knows(change.name, before.digest) if before else moved.get(after.digest, True)
                    if is_known:
                        self._know(change.name, after.digest)

    def _know(self, name: str, digest: str) -> None:
        self._views[name] = [FileView(name, digest, first=1, last=0, total=0)]

    def knows(self, name: str, digest: str) -> bool:
        """Whether the model has seen all of this version of the file."""
        return self.gap(name, digest) is None

    def gap(self, name: str, digest: str) -> str | None:
        """What the model has missed of this version, as the rest of a sentence about the file."""
        views = self._views.get(name)
        if not views:
            return "exists and you have not read it"
        if views[0].digest != digest:
            return "has changed since you read it"
        covered = 0
        for view in views:
            if view.first <= covered + 1:
                covered = max(covered, view.last)
        return None if covered >= views[0].total else f"has lines that you have not read, from {covered + 1}"
