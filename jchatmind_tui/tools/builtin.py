"""The tools that ship with the product."""

from jchatmind_tui.config.model_profile import ModelProfile
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.tools.calculator import calculate
from jchatmind_tui.tools.clock import get_current_time
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.delegate import delegate
from jchatmind_tui.tools.edit import delete_file, edit_file, move_file, write_file
from jchatmind_tui.tools.fetch import fetch_url
from jchatmind_tui.tools.listing import list_dir
from jchatmind_tui.tools.memory import remember
from jchatmind_tui.tools.patch import apply_patch
from jchatmind_tui.tools.plan import update_plan
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.retrieve import retrieve
from jchatmind_tui.tools.search import search
from jchatmind_tui.tools.shell import execute_command, job
from jchatmind_tui.tools.skills import load_skill

BUILT_IN = (
    read_file,
    write_file,
    edit_file,
    apply_patch,
    list_dir,
    search,
    execute_command,
    job,
    remember,
    move_file,
    delete_file,
    calculate,
    get_current_time,
    retrieve,
    fetch_url,
    update_plan,
    delegate,
    load_skill,
)


def offered_tools(profile: ModelProfile, *, is_planning: bool = False, has_skills: bool = False) -> list[Tool]:
    """The built-in tools offered to a model: the ones in its profile, and the ones that the current work needs."""
    names = [tool.name for tool in BUILT_IN]
    if unknown := [name for name in profile.tools or () if name not in names]:
        raise SetupError(f"model_profile.tools: there is no tool {unknown[0]!r}. Choose from: {', '.join(names)}.")

    def is_offered(tool: Tool) -> bool:
        if tool is load_skill:
            return has_skills
        if tool is update_plan and is_planning:
            return True
        if tool is edit_file or tool is apply_patch:
            may_edit = profile.tools is None or edit_file.name in profile.tools or apply_patch.name in profile.tools
            return may_edit and tool.name == profile.edit_tool
        return profile.tools is None or tool.name in profile.tools

    return [tool for tool in BUILT_IN if is_offered(tool)]
