"""What the sandbox adds to a command: `python -m tests.benchmarks.commands [PACKAGE...]`.

With packages, it also has npm install those, and times the landing. That needs the network.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jchatmind_tui.core.events import CallFinished, CallStarted
from jchatmind_tui.workspace.shell import process
from tests.support.assistant import Assistant
from tests.support.server import ScriptedServer

ROUNDS = 15
FILES = 50_000
READ = "echo {}"
WRITE = "echo {} > changed.txt"


def make_project(project):
    project.mkdir()
    (project / ".gitignore").write_text("*.log\nbuild/\n*.pyc\n/dist\n.env\n")
    (project / ".env").write_text("A=1\n")
    for number in range(FILES):
        suffix = ("py", "ts", "json", "txt")[number % 4]
        path = project / f"package{number % 25}/module{number % 2500}/file{number}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 50)
    subprocess.run("git init -q && git add . && sync", shell=True, cwd=project, check=True)


def bare_milliseconds(project):
    began = time.monotonic()
    subprocess.run(["sh", "-c", WRITE.format("bare")], cwd=project, check=True)
    return 1000 * (time.monotonic() - began)


async def command_milliseconds(project, command, *, head_start):
    """The times of a conversation's commands, from the call to its result. The first comes after `head_start` s."""
    assistant = Assistant(ScriptedServer(), project, mode="preview")
    await assistant.runtime.prepare()
    await asyncio.sleep(head_start)
    times = []
    for number in range(ROUNDS + 1):
        result = await assistant.use("execute_command", command=command.format(f"{head_start}-{number}"))
        assert result.outcome == "ok" and ("changed.txt" in result.output) == (command == WRITE), result.output
        times.append(1000 * (time_of(assistant, CallFinished) - time_of(assistant, CallStarted)))
    await assistant.runtime.aclose()
    return times


def time_of(assistant, kind):
    return next(entry.time for entry in reversed(assistant.log.entries) if isinstance(entry.event, kind))


async def install_seconds(project, packages):
    """How long an install took, how long the rest of its call took, and how many files landed."""
    project.mkdir()
    (project / "package.json").write_text("{}\n")
    ended, run = [], process.run

    async def timed_run(*arguments):
        status = await run(*arguments)
        ended.append(time.time())
        return status

    process.run = timed_run
    assistant = Assistant(ScriptedServer(), project, mode="preview")
    await assistant.use("execute_command", command=f"npm install {' '.join(packages)}", timeout=900)
    await assistant.runtime.aclose()
    count = sum(len(files) for _, _, files in os.walk(project))
    return ended[0] - time_of(assistant, CallStarted), time_of(assistant, CallFinished) - ended[0], count


async def main(folder, packages):
    os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")})
    project = folder / "large"
    make_project(project)
    print(f"bare sh: {statistics.median(bare_milliseconds(project) for _ in range(ROUNDS)):.0f} ms")
    for command, head_start in ((READ, 0), (READ, 2), (WRITE, 2)):
        runs = [await command_milliseconds(project, command, head_start=head_start) for _ in range(3)]
        first = statistics.median(times[0] for times in runs)
        later = statistics.median(one for times in runs for one in times[1:])
        print(f"`{command}`, {head_start} s after the start: {first:.0f} ms at first, then {later:.0f} ms")
    if packages:
        install, landing, count = await install_seconds(folder / "install", packages)
        print(f"{count:,} files: installed in {install:.1f} s, landed in {landing:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve(), sys.argv[1:]))
