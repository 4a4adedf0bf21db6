"""The system prompt: role, environment, rules, and what is known of the project and the user."""

import platform
from collections.abc import Collection

from jchatmind_tui.config.model_profile import ModelProfile
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.text import one_line, well_formed
from jchatmind_tui.knowledge.project_context import ProjectContext
from jchatmind_tui.knowledge.roles import EXPLORE, Role
from jchatmind_tui.workspace.boundary import Boundary

_EDIT_TOOL = "{edit_tool}"
_MIN_DESCRIPTION_CHARACTERS = 40


def system_prompt(
    role: Role,
    profile: ModelProfile,
    boundary: Boundary,
    project_context: ProjectContext,
    *,
    tools: Collection[str],
    environment: str,
    room: int,
) -> str:
    """The system prompt of an agent with these tools. The instruction files may take `room` characters."""
    if environment and profile.states_environment:
        place = f"{environment}\nGive paths relative to the folder."
    else:
        place = f"The project is in the current folder, on {platform.system()}. Give paths relative to it."
    if boundary.added:
        place += f" You may also use: {', '.join(map(str, boundary.added))}."
    rules = _rules(role, profile)
    skills = project_context.skills.for_the_model if "load_skill" in tools else []
    agents = project_context.roles.from_files if "delegate" in tools else []
    share = max(room // 2 // (len(skills) + len(agents) or 1), _MIN_DESCRIPTION_CHARACTERS)
    lists = {
        "Skills. When one fits the task, first call load_skill:": [
            (s.name, one_line(s.description, share)) for s in skills
        ],
        "Agents. When one fits a task, call delegate with its name as the role:": [
            (agent.name, one_line(agent.description, share)) for agent in agents
        ],
        "Remembered from earlier conversations:": [(memo.key, memo.value) for memo in project_context.memos],
    }
    known = ["\n- ".join([title, *map(": ".join, rows)]) for title, rows in lists.items() if rows]
    return well_formed("\n\n".join([role.prompt, place, rules, *_instructions(project_context, room), *known]))


def _rules(role: Role, profile: ModelProfile) -> str:
    """The profile's rules. A role that cannot edit does not get those about editing."""
    lines = profile.prompt.split("\n")
    if role is EXPLORE or not role.allows(profile.edit_tool):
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
