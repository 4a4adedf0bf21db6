"""What takes the place of old turns: a summary, and the user's own words."""

import re

from jchatmind_tui.agent.context.history import History, Item, UserInput
from jchatmind_tui.core.messages import AssistantMessage, Prompt, ToolResult, UserMessage
from jchatmind_tui.core.plan import PLAN_MODE
from jchatmind_tui.core.text import listed, one_line
from jchatmind_tui.core.wording import describe_plan
from jchatmind_tui.llm.tokens import count_tokens

_SYSTEM = "You write handover notes for a coding assistant whose older conversation is about to be removed."
_REQUEST = (
    "Summarise the conversation above in at most {words} words: the goal, what is done and in which files, "
    "what was learned, what the user asked to keep to, and what remains. Work that the user undid is not done. "
    "Keep exact names. Write only the summary."
)
_STANDING_INSTRUCTION = re.compile(
    r"\b(always|never|don'?t|do not|must|only|avoid|prefer|remember|from now on|every time|make sure|keep|rule)\b"
    r"|总是|始终|一律|永远|不要|不许|不能|禁止|必须|务必|只用|记住|以后|今后|从现在",
    re.IGNORECASE,
)
_EXCERPT = 600
_MAX_UNDONE_REQUESTS = 5


def summary_prompt(items: list[Item], earlier: str, focus: str, room: int, length: int) -> Prompt:
    """The prompt that asks for a summary. The transcript may take `room` tokens, and the summary `length`."""
    lines = [line for item in items if item.position for line in _transcript_lines(item)]
    room -= count_tokens(earlier)
    kept: list[str] = []
    for line in reversed(lines):
        room -= count_tokens(line) + 1
        if room < 0:
            break
        kept.append(line)
    opening = [f"Summary of what came before:\n{earlier}"] if earlier else []
    request = _REQUEST.format(words=length // 2) + (f" Give most room to: {focus}" if focus else "")
    return Prompt(_SYSTEM, (UserMessage("\n\n".join([*opening, "\n".join(kept[::-1]), request])),))


def preamble(summary: str, history: History, keep_from: int, room: int) -> str:
    """The message that replaces everything before the position `keep_from`.

    The current request and its skills are kept whole. Earlier messages get `room` tokens, and so do earlier skills.
    """
    leaving = [said for said in history.said if said.position < keep_from and said.position not in history.pinned]
    undone_turns = history.undone_turns
    undone = [said for said in leaving if said.turn in undone_turns]
    standing = [said for said in leaving if said.turn not in undone_turns]
    earlier = [said for said in standing if said.turn <= history.answered_turn]
    current = [said for said in standing if said.turn > history.answered_turn]
    sections = {
        "Summary of the earlier conversation": summary or "It was removed to save room. Look again at what you need.",
        "What the user said earlier, which still holds": _earlier_words(earlier, room),
        "Undone by the user: not done, whatever the summary says, and not to be redone unasked": _undone_work(
            undone, history.undone_files
        ),
        **_skills(history, keep_from, room),
        "The mode": PLAN_MODE if history.told_of_plan_mode else "",
        "Your plan": describe_plan(history.plan),
        "The user's current request": "\n\n".join(said.text for said in current),
    }
    return "\n\n".join(f"[{title}]\n{text}" for title, text in sections.items() if text)


def _undone_work(requests: list[UserInput], files: set[str]) -> str:
    """The latest undone requests and the files whose changes were undone, as lines for the summary."""
    lines = [f"The request: {one_line(said.text, _EXCERPT // 3)}" for said in requests[-_MAX_UNDONE_REQUESTS:]]
    if files:
        lines.append(f"The changes to: {listed(sorted(files))}")
    return "\n".join(lines)


def _skills(history: History, keep_from: int, room: int) -> dict[str, str]:
    """A section for each skill that is in use or that fits, the latest first, and one that names the others."""
    sections = {}
    dropped = []
    for name, skill in reversed(history.skills.items()):
        if skill.position >= keep_from or skill.position in history.pinned:
            continue
        tokens = count_tokens(skill.text)
        if skill.turn > history.answered_turn or tokens <= room:
            sections[f"Instructions from the skill {name}"] = skill.text
            room -= tokens
        else:
            dropped.append(name)
    return sections | {"Skills that were removed to save room. Load one again before you use it": listed(dropped)}


def _earlier_words(earlier: list[UserInput], room: int) -> str:
    """As much of the user's earlier messages as fits in `room` tokens."""
    kept: dict[UserInput, str] = {}
    # In order of priority: sentences that look like standing instructions; the first and last sentence of each
    # message, where people put other instructions; then whole messages, the first and then the latest.
    in_order = earlier[:1] + earlier[::-1]
    wanted = [(entry, _essentials(entry.text, with_edges=False)) for entry in earlier]
    wanted += [(entry, _essentials(entry.text, with_edges=True)) for entry in earlier]
    for entry, text in wanted + [(entry, entry.text) for entry in in_order]:
        cost = count_tokens(text) + 2 - (count_tokens(kept[entry]) + 2 if entry in kept else 0)
        if text and cost <= room:
            kept[entry] = text
            room -= cost
    return "\n\n".join(kept[entry] for entry in earlier if entry in kept)


def trimmed(text: str, max_tokens: int) -> str:
    """The start of `text`, cut to fit the token limit."""
    tokens = count_tokens(text)
    while tokens > max_tokens:
        text = text[: len(text) * max_tokens // tokens - 1]
        tokens = count_tokens(text)
    return text


def _essentials(text: str, *, with_edges: bool) -> str:
    """The sentences that read as standing instructions, and with `with_edges` also the first and the last."""
    sentences = [s.strip() for s in re.split(r"(?<=[.!?])\s|(?<=[。！？\n])", text) if s.strip()]
    edges = (0, len(sentences) - 1) if with_edges else ()
    return " ".join(s for index, s in enumerate(sentences) if index in edges or _STANDING_INSTRUCTION.search(s))


def _transcript_lines(item: Item) -> list[str]:
    match item.message:
        case ToolResult() as result:
            return [f"Result: {_excerpt(result.text)}"]
        case AssistantMessage(text=text, calls=calls):
            made = [f"Call: {call.name} {_excerpt(call.arguments)}" for call in calls]
            return [f"Assistant: {_excerpt(text, 4 * _EXCERPT)}", *made] if text else made
    return [f"User: {_excerpt(item.message.text, 4 * _EXCERPT)}"]


def _excerpt(text: str, limit: int = _EXCERPT) -> str:
    """The text, with its middle cut out if it is longer than `limit`."""
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} … {text[-limit // 3 :]}"
