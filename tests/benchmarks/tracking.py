"""What watching the project adds to a command: `python -m tests.benchmarks.tracking`."""

import asyncio
import os
import random
import statistics
import tempfile
from pathlib import Path

from tests.support.assistant import Assistant
from tests.support.server import ScriptedServer

ROUNDS = 15


async def milliseconds_per_command(project, files):
    noise = random.Random(0)
    project.mkdir()
    (project / ".gitignore").write_text("*.log\nbuild/\n*.pyc\n/dist\n")
    for number in range(files):
        path = project / f"package{number % 20}/module{number % 250}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(noise.randbytes(5000).hex())
    assistant = Assistant(ScriptedServer(), project)
    results = [await assistant.use("execute_command", command=f"echo {n} > changed.txt") for n in range(ROUNDS + 1)]
    await assistant.runtime.aclose()
    assert all("changed.txt" in result.output for result in results)
    return 1000 * results[0].seconds, 1000 * statistics.median(result.seconds for result in results[1:])


async def main(folder):
    os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")})
    _, bare = await milliseconds_per_command(folder / "empty", 0)
    first, later = await milliseconds_per_command(folder / "large", 5000)
    print(
        f"empty project: {bare:.0f} ms; 5,000 files: {first:.0f} ms at first, then {later:.0f} ms (+{later - bare:.0f})"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
