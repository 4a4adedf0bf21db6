"""search. A fast prefilter rules out most files, and one exact matcher searches the rest."""

import time
from contextlib import closing
from typing import Annotated, Literal

from msgspec import Meta

from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.listing import Selection, first_that_fit
from jchatmind_tui.tools.search.batches import filter_in_batches
from jchatmind_tui.tools.search.files import SearchedFiles
from jchatmind_tui.tools.search.prefilter import Prefilter
from jchatmind_tui.tools.search.readings import readings_of
from jchatmind_tui.tools.search.searcher import Output, Searcher
from jchatmind_tui.workspace.files import Workspace

MAX_MATCHES = 100
MAX_FILES = 500
MAX_CONTEXT_LINES = 100
# Claude Code's names. They are accepted, and the schema leaves them out.
_OtherOutputName = Literal["content", "files_with_matches"]


@tool(
    kind="search",
    aliases="grep rg find search_files search_code grep_search search_file_content 搜索",
    subject=("pattern", "path", "glob"),
)
def search(
    workspace: Workspace,
    limits: ToolLimits,
    /,
    pattern: str,
    path: str = ".",
    glob: str = "",
    ignore_case: bool = False,
    context: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_LINES), "Lines around a match"] = 0,
    output: Output | _OtherOutputName = "lines",
) -> ToolOutput:
    """Find a regular expression in the files."""
    if output == "content":
        output = "lines"
    elif output == "files_with_matches":
        output = "files"
    selection = Selection(workspace, path, glob)
    files = SearchedFiles(selection, workspace.boundary)
    readings = readings_of(pattern, ignore_case=ignore_case)
    deadline = time.monotonic() + limits.search_seconds
    max_results = MAX_MATCHES if output == "lines" else MAX_FILES
    searcher = Searcher(
        workspace=workspace,
        readings=readings,
        output=output,
        context=context,
        max_results=max_results,
        deadline=deadline,
    )
    notes = []
    try:
        if selection.place.is_dir():
            prefilter = Prefilter(workspace, [reading.expression for reading in readings], deadline)
            with closing(filter_in_batches(files.groups(), prefilter.candidates, deadline)) as paths:
                searcher.search_all(paths)
        else:
            searcher.search(selection.place)
    except TimeoutError:
        notes.append(f"Stopped after {limits.search_seconds:g} s. Simplify the pattern or narrow the path.")
    reading = next((reading for reading in readings if reading.results), readings[0])
    shown, has_more = first_that_fit(reading.results, max_results, limits.characters)
    nothing = "No matches so far." if notes else "No matches."
    if reading.note:
        notes.append(reading.note)
    if has_more:
        notes.append("There are more matches. Narrow the pattern, the path or the glob.")
    notes += searcher.notes_on_skipped(with_binary=not shown)
    if not shown:
        if selection.glob and selection.place.is_dir() and not files.chosen_by_glob:
            notes.append(f"No file was searched, since none matches the glob {selection.pattern}.")
        notes += selection.notes_on_skipped()
    lines = (shown or [nothing]) + [f"[{note}]" for note in notes]
    summary = counted(len(shown), "match", "matches") if output == "lines" else counted(len(shown), "file")
    return ToolOutput("\n".join(lines).removeprefix("--\n"), summary)
