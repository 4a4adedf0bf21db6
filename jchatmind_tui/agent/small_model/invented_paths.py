"""Finding the real file when a small model opens a turn with a path that does not exist.

A grammar of the real paths does worse: a model that knows of no file must still pick one, and then changes it.
"""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath

from jchatmind_tui.agent.small_model.guesses import files_changed_by, files_named_in
from jchatmind_tui.agent.small_model.parts import MAX_CHARACTERS, function_named_in
from jchatmind_tui.agent.small_model.sources import Source
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.knowledge.retrieval.messages import is_message
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tools.read import EXAMPLE_PATH, read_file
from jchatmind_tui.tools.search import search
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import FILES_SEARCHED_FOR_A_NAME
from jchatmind_tui.workspace.listing import files_under

_MAX_TERMS = 3
_MAX_REQUEST_CHARACTERS = 2000
# Words in quotes, or a name that only code would have.
_TERM = re.compile(r"""["“`「](?P<quoted>[^"”`」\n]{3,80})["”`」]|\b(\w+_\w+|[a-z]+[A-Z]\w+)""", re.ASCII)


@dataclass(kw_only=True)
class FileFinder:
    """Makes the read or the search that takes the place of a step with nothing but invented paths."""

    boundary: Boundary
    retriever: Retriever
    read: Callable[[str], Source | None]

    async def replacement_for(self, calls: Sequence[ToolCall], request: str) -> ToolCall | None:
        """A call that shows the file which the request is likely about. None if the step may stand."""
        path = _invented_path(calls, self.boundary.root)
        if not path or files_named_in(request, self.boundary.root):
            return None
        if path in request:
            # The user may want a new `a.json` beside `a.toml`. Only an edit says that the file should be there.
            is_edit = any(files_changed_by(call, self.boundary.root) for call in calls)
            return await asyncio.to_thread(self._read_of_same_name, path, any_extension=is_edit)
        return _search_for_terms(request) or await self._read_of_best_match(request, path)

    def _read_of_same_name(self, path: str, *, any_extension: bool) -> ToolCall | None:
        """A read of the one file whose path ends with this one. None if there is no such file, or several."""
        files = list(islice(files_under(self.boundary, self.boundary.root), FILES_SEARCHED_FOR_A_NAME))
        ending = f"/{path}".casefold()
        found = [file for file in files if str(file).casefold().endswith(ending)]
        if any_extension and not found:
            stem = os.path.splitext(ending)[0]
            found = [file for file in files if os.path.splitext(file)[0].casefold().endswith(stem)]
        return read_file.make_call(file_path=self.boundary.name(found[0])) if len(found) == 1 else None

    async def _read_of_best_match(self, request: str, path: str) -> ToolCall | None:
        """A read of the file that matches the request best. Of a long file, it shows only the passage that matches."""
        # The invented name is in English, as most code is, also when the request is not.
        name = "" if path == EXAMPLE_PATH else PurePath(path).stem
        try:
            findings = await self.retriever.find(f"{name} {request}")
        except ToolError:
            return None
        for passage in findings.passages:
            source = None if is_message(passage.source) else self.read(passage.source)
            if not source:
                continue
            # `StepRepairer` narrows a whole read to the function that the request names.
            if len(source.text) <= MAX_CHARACTERS or function_named_in(request, source):
                return read_file.make_call(file_path=source.name)
            count = passage.last_line - passage.first_line + 1
            return read_file.make_call(file_path=source.name, offset=passage.first_line, limit=count)
        return None


def _invented_path(calls: Sequence[ToolCall], root: Path) -> str:
    """The first missing path that the calls read, search or edit. Empty unless every call is on such a path."""
    missing = [_path_in(call) for call in calls if not (_creates_a_file(call, root) or _exists(call, root))]
    return missing[0] if missing and all(_path_in(call) in missing for call in calls) else ""


def _path_in(call: ToolCall) -> str:
    return label_of(call).file or call.text_argument("path")


def _exists(call: ToolCall, root: Path) -> bool:
    return os.path.exists(root / _path_in(call))


def _creates_a_file(call: ToolCall, root: Path) -> bool:
    return label_of(call).kind == "edit" and not files_changed_by(call, root)


def _search_for_terms(request: str) -> ToolCall | None:
    """A search for what the request quotes, and for the names from code that it has. None if it has neither."""
    matches = islice(_TERM.finditer(request[:_MAX_REQUEST_CHARACTERS]), _MAX_TERMS)
    terms = [re.escape(match["quoted"] or match[0]).replace("\\ ", " ") for match in matches]
    return search.make_call(pattern="|".join(terms)) if terms else None
