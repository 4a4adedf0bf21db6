"""retrieve."""

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.text import counted
from jchatmind_tui.knowledge.retrieval import Retriever
from jchatmind_tui.knowledge.retrieval.messages import is_message
from jchatmind_tui.knowledge.retrieval.passages import Passage
from jchatmind_tui.tools.definition import tool
from jchatmind_tui.tools.limits import ToolLimits

MAX_PASSAGES = 6
_MIN_PASSAGE_CHARACTERS = 300


@tool(kind="search")
async def retrieve(retriever: Retriever, limits: ToolLimits, /, query: str) -> ToolOutput:
    """Find passages on a topic in code, documents and past chats."""
    if not query.strip():
        raise ToolError("The query is empty. Say what to look for.")
    passages, notes = await retriever.find(query)
    ending = [f"[{note}]" for note in notes]
    budget = limits.characters - sum(len(note) + 2 for note in ending)
    best = passages[: max(1, min(MAX_PASSAGES, budget // _MIN_PASSAGE_CHARACTERS))]
    shown: list[str] = []
    for passage in best:
        shown.append(_format_passage(passage, budget // (len(best) - len(shown)) - 2))
        budget -= len(shown[-1]) + 2
    nothing = ["Nothing was found. Try other words, or search."]
    return ToolOutput("\n\n".join((shown or nothing) + ending), counted(len(shown), "passage"))


def _format_passage(passage: Passage, max_characters: int) -> str:
    """A passage with its heading, cut to fit. The heading gives the full line range even if the text is cut."""
    if is_message(passage.source):
        text = f"{passage.title}:\n{passage.text}"
    else:
        lines = (f"{number}|{line}" for number, line in enumerate(passage.text.split("\n"), passage.first_line))
        text = "\n".join([f"{passage.title}:{passage.first_line}-{passage.last_line}", *lines])
    return text if len(text) <= max_characters else text[: max(max_characters - 1, 0)] + "…"
