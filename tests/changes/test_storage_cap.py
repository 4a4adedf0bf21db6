"""What undo keeps when space is short."""

import asyncio
import random

import pytest

from jchatmind_tui.core.events import FilesChanged
from tests.support.assistant import Assistant, until
from tests.support.server import ScriptedServer
from tests.support.undo import undo

CAP = 200_000
noise = random.Random(0).randbytes


@pytest.fixture(autouse=True)
def small_cap(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.store.contents.MAX_BYTES", CAP)


@pytest.fixture
async def other(tmp_path):
    """An assistant in another project, on the same store."""
    (tmp_path / "other").mkdir()
    with ScriptedServer() as server:
        assistant = Assistant(server, tmp_path.resolve() / "other")
        yield assistant
        await assistant.runtime.aclose()
        server.shutdown()


async def churn(assistant, suffix="bin", rounds=5):
    """Have commands write more than the store can hold."""
    for _ in range(rounds):
        await assistant.use("execute_command", command=f"head -c {CAP // 3} /dev/urandom > made.{suffix}")


def stored_size(assistant):
    return assistant.runtime._database.query("SELECT total(size) FROM contents")[0][0]


async def test_a_small_file_is_restored_after_build_output_has_filled_the_store(start, put):
    file, assistant = put("a.py", "print('hi')\n"), start()
    await churn(assistant)

    await assistant.use("execute_command", command="rm a.py")

    assert undo(assistant) == (["a.py"], {}) and file.read_text() == "print('hi')\n"
    assert stored_size(assistant) <= CAP


async def test_a_copy_that_another_project_evicted_between_commands_is_made_again(start, put, other):
    data, assistant = noise(CAP // 3), start()
    file = put("data.txt", data)
    await asyncio.sleep(0.06)
    await assistant.use("execute_command", command="true")
    await churn(other, "txt")

    await assistant.use("execute_command", command="rm data.txt")

    assert undo(assistant) == (["data.txt"], {}) and file.read_bytes() == data


async def test_another_project_cannot_evict_what_a_running_command_needs(no_layer, start, project, put, other):
    data, assistant = noise(CAP // 3), start()
    file = put("photo.jpg", data)
    script = "rm photo.jpg; until [ -e go ]; do sleep 0.05; done; rm go"
    running = asyncio.create_task(assistant.use("execute_command", command=script))
    await until(lambda: not file.exists())

    await churn(other, "txt")
    (project / "go").touch()
    await running

    assert assistant.log.contents.fetch(assistant.events(FilesChanged)[-1].files[0].before).data == data


async def test_source_comes_before_photos_that_are_smaller_and_sort_earlier(start, put):
    for number in range(60):
        put(f"assets/{number}.jpg", noise(3000))
    sources = {put(f"src/{name}.py", noise(2000).hex()): None for name in "abc"}
    originals = [path.read_bytes() for path in sources]
    assistant = start()

    result = await assistant.use("execute_command", command="rm src/*.py assets/*")
    restored, _ = undo(assistant)

    assert [path.read_bytes() for path in sources] == originals and "no room" in result.output
    lost = assistant.events(FilesChanged)[0].beyond_undo
    assert {loss.reason for loss in lost} == {"no_room"} and len(lost) + len(restored) == 63


async def test_the_history_of_source_outlasts_later_build_output(start, put):
    original, assistant = noise(9000).hex(), start()
    file = put("a.py", original)
    await assistant.use("execute_command", command="echo new > a.py")
    await churn(assistant, rounds=8)

    for _ in range(20):
        undo(assistant)

    assert file.read_text() == original


async def test_a_hold_ends_with_its_command(start):
    assistant = start()

    await assistant.use("execute_command", command="echo 1 > a")

    assert assistant.runtime._database.query("SELECT * FROM holds") == []
