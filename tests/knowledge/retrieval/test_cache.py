"""Retrieval by keywords: building the index, and its faults."""

import asyncio
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import (
    Progress,
)
from jchatmind_tui.knowledge.retrieval.cache import Cache, index_path
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.retrieve import retrieve
from tests.knowledge import retrieval_library

library = retrieval_library.library


async def test_nothing_is_built_until_the_first_query_which_shows_progress(library):
    library.write({f"{n}.txt": "walrus" for n in range(500)})
    await library.settle()
    retriever = library.open()
    assert not cache_folder().exists()

    await retriever.find("walrus")
    await retriever.find("walrus")

    assert library.told == [Progress("Indexing", 0.0), Progress("Indexing", 0.5), Progress("")]
    assert index_path(library.project).stat().st_mode & 0o777 == 0o600


def test_importing_the_tool_loads_no_heavy_library():
    code = "import sys, jchatmind_tui.tools.retrieve; print({'numpy', 'httpx', 'chardet'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.fixture
async def release(library):
    """Another user holds the index until this event is set."""
    held, release = threading.Event(), threading.Event()
    holder = asyncio.create_task(asyncio.to_thread(Cache(library.project).use, lambda _: (held.set(), release.wait())))
    await asyncio.to_thread(held.wait)
    yield release
    release.set()
    await holder


async def test_the_build_goes_on_after_its_query_is_cancelled(library, release):
    library.write({"a.txt": "walrus"})
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(library.find("walrus"), 0.02)

    release.set()
    await library.hears(Progress(""))

    assert b"walrus" in library.stored()


async def test_closing_does_not_wait_for_another_process(library, release):
    query = asyncio.create_task(library.find("walrus"))
    await asyncio.sleep(0)

    await library.retriever.aclose()

    with pytest.raises(ToolError, match="shut down"):
        await query


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096] + random.Random(0).randbytes(path.stat().st_size)),
        lambda path: alter(path, "UPDATE about SET version = 'older'"),
        lambda path: alter(path, "DROP TABLE words"),
        lambda path: alter(path, "UPDATE passages SET text = x'ff'"),
        lambda path: alter(path, "UPDATE passages SET first_line = 'x'"),
    ],
)
async def test_a_damaged_or_deleted_cache_is_built_anew(library, damage):
    library.write({"a.txt": "walrus"})
    await library.settle()
    await library.find("walrus")

    damage(index_path(library.project))

    assert (await retrieve(library.retriever, ToolLimits(), "walrus")).text == "a.txt:1-1\n1|walrus"


def alter(path, statement):
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute(statement)


async def test_a_cache_that_cannot_be_written_is_named_with_a_way_out(library, home):
    (home / "cache").write_text("a file in the way")

    with pytest.raises(ToolError, match=r"cache/jchatmind/retrieval.*cannot be used.*Use search instead"):
        await library.find("walrus")


async def test_two_processes_build_one_index_at_once(library, project):
    library.write({f"{n}.txt": f"walrus{n}" for n in range(300)})
    code = """if True:
        import asyncio, pathlib, sys
        from tests.knowledge.retrieval_library import Library
        library = Library(pathlib.Path(sys.argv[1]))
        print("ready", flush=True)
        input()
        print(asyncio.run(library.find("walrus7")))
    """
    command, pipes = [sys.executable, "-c", code, project], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [await asyncio.create_subprocess_exec(*command, **pipes) for _ in range(2)]
    for process in processes:
        await process.stdout.readline()

    outputs = await asyncio.gather(*(process.communicate(b"\n") for process in processes))

    assert [output for output, _ in outputs] == [b"['7.txt']\n"] * 2
    assert await library.find("walrus299") == ["299.txt"]


async def test_too_many_files_are_cut_off_with_a_note(library, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.knowledge.retrieval.files.MAX_FILES", 2)
    library.write(dict.fromkeys("abc", "walrus"))

    passages, notes = await library.open().find("walrus")

    assert len(passages) == 2
    assert notes == ["Only the first 2 files are indexed. Use search for the rest."]
