"""Things that these tests have the model, or the user, do."""

import os
import subprocess

from jchatmind_tui.core.events import CallFinished
from jchatmind_tui.core.proposals import Answer
from tests.support.script import call, says, step


def reading(path, **more):
    return call("read_file", file_path=str(path), **more)


def writing(path, content="x = 2\n"):
    return call("write_file", file_path=str(path), content=content)


def editing(path, old="1", new="2", **more):
    return call("edit_file", file_path=str(path), old_string=old, new_string=new, **more)


def moving(path, to):
    return call("move_file", file_path=str(path), new_path=str(to))


def deleting(path):
    return call("delete_file", file_path=str(path))


async def together(assistant, *calls):
    """Have the model make these calls in one step, and return how they finished, in that order of finishing."""
    assistant.server.will(step(*calls), says("Done."))
    await assistant.turn()
    return assistant.events(CallFinished)[-len(calls) :]


async def in_turn(assistant, *calls):
    """Have the model make each call in a step of its own, and return how the last one finished."""
    assistant.server.will(*map(step, calls), says("Done."))
    await assistant.turn()
    return assistant.events(CallFinished)[-1]


def approve_after(meddle):
    async def answer(_question):
        meddle()
        return Answer("approved")

    return answer


def contents(folder):
    """Everything under a folder: a file's bytes, a link's target, or None for a folder."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        )
        for path in folder.rglob("*")
    }


def exactly(folder):
    """Everything under a folder, with modes and modification times."""
    return {
        name: (content, os.lstat(folder / name).st_mode, os.lstat(folder / name).st_mtime_ns)
        for name, content in contents(folder).items()
    }


def git(folder, script):
    """Run git commands as a user would, outside the sandbox. Returns what they print."""
    identity = {
        f"GIT_{who}_{what}": "a@example.invalid" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    return subprocess.check_output(script, shell=True, cwd=folder, env=os.environ | identity, text=True)
