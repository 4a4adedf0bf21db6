"""The tools that ship with the product."""

from jchatmind_tui.tools.calculator import calculate
from jchatmind_tui.tools.clock import get_current_time
from jchatmind_tui.tools.edit import delete_file, edit_file, move_file, write_file
from jchatmind_tui.tools.listing import list_dir
from jchatmind_tui.tools.memory import remember
from jchatmind_tui.tools.plan import update_plan
from jchatmind_tui.tools.read import read_file
from jchatmind_tui.tools.retrieve import retrieve
from jchatmind_tui.tools.search import search
from jchatmind_tui.tools.shell import execute_command

CORE_TOOLS = (read_file, write_file, edit_file, list_dir, search)
"""For a small model, to which every further schema costs seconds and is one more way to go wrong."""

TOOLS_FOR_A_SMALL_WINDOW = (*CORE_TOOLS, execute_command, remember)
ALL_TOOLS = (*TOOLS_FOR_A_SMALL_WINDOW, move_file, delete_file, calculate, get_current_time, retrieve, update_plan)
