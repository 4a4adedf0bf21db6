"""The system prompt: role, environment, rules, and what is known of the project and the user."""

import platform
from typing import Literal

from jchatmind_tui.config.model_profile import ModelProfile
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.text import one_line, well_formed
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.workspace.boundary import Boundary

Role = Literal["main", "explore", "execute"]

_REPORT = "Nobody can answer questions. Your last message is your report, and all that is passed on:"
ROLES: dict[Role, str] = {
    "main": "You are jchatmind, a coding assistant. You work on the user's project by calling tools.",
    "explore": f"You explore a project for a coding assistant, and can only read. {_REPORT} give files and lines.",
    "execute": f"You carry out one task for a coding assistant. {_REPORT} say what you changed, and what is left.",
}

_EDIT_TOOL = "{edit_tool}"
_MIN_DESCRIPTION_CHARACTERS = 40


def system_prompt(
    role: Role,
    profile: ModelProfile,
    boundary: Boundary,
    project_context: ProjectContext,
    *,
    environment: str,
    room: int,
) -> str:
    """The system prompt of an agent. `room` is the most characters that the instruction files may take."""
    if environment and profile.states_environment:
        place = f"{environment}\nGive paths relative to the folder."
    else:
        place = f"The project is in the current folder, on {platform.system()}. Give paths relative to it."
    if boundary.added:
        place += f" You may also use: {', '.join(map(str, boundary.added))}."
    rules = _rules(role, profile)
    skills = project_context.skills.for_the_model
    share = max(room // 2 // (len(skills) or 1), _MIN_DESCRIPTION_CHARACTERS)
    lists = {
        "Skills. When one fits the task, first call load_skill:": [
            (s.name, one_line(s.description, share)) for s in skills
        ],
        "Remembered from earlier conversations:": [(memo.key, memo.value) for memo in project_context.memos],
    }
    known = ["\n- ".join([title, *map(": ".join, rows)]) for title, rows in lists.items() if rows]
    return well_formed("\n\n".join([ROLES[role], place, rules, *_instructions(project_context, room), *known]))


def _rules(role: Role, profile: ModelProfile) -> str:
    """The profile's rules. An explorer cannot edit, so it does not get those about editing."""
    lines = profile.prompt.split("\n")
    if role == "explore":
        lines = [line for line in lines if _EDIT_TOOL not in line]
    return "\n".join(lines).replace(_EDIT_TOOL, profile.edit_tool)


def _instructions(project_context: ProjectContext, room: int) -> list[str]:
    """The instruction files, cut to fit `room`. Short files go first, so one long file cannot crowd out the rest."""
    documents = project_context.instructions.standing
    texts = {}
    for index, (name, text) in enumerate(sorted(documents, key=lambda document: len(document.text))):
        share = room // (len(documents) - index)
        texts[name] = text[:share]
        room -= min(share, len(text))
        if len(text) > share:
            texts[name] += "\n[The rest did not fit.]"
            project_context.report(Noticed("instructions_cut", {"file": name}))
    return [f"Instructions from {name}:\n{texts[name]}" for name, _ in documents]
