import asyncio
import os
import signal
import socket
import subprocess
import sys
import uuid

import httpx
import psutil
import pytest

from jchatmind_tui.core.events import CallFinished, FilesChanged, JobsChanged, ModelNudged, Noticed
from tests.support.assistant import reject, until
from tests.support.script import calls, says
from tests.support.terminal import COMMAND
from tests.support.web import free_port

PYTHON = os.path.realpath(sys.executable)


@pytest.fixture(autouse=True)
def short_first_wait(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.agent.calls.commands.runner.FIRST_OUTPUT_SECONDS", 0)


@pytest.fixture(autouse=True)
def interruptible():
    """A test run in the background ignores SIGINT, and its jobs would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


async def begin(assistant, command, **more):
    return await assistant.use("execute_command", command=command, background=True, **more)


async def output_until(assistant, text):
    """Read job 1 until it has printed `text`, and return all that was read."""
    read = assistant.events(CallFinished)[-1].output
    async with asyncio.timeout(20):
        while text not in read:
            read += (await assistant.use("job", id=1, wait=0.1)).output
    return read


@pytest.mark.parametrize(("address", "unconfined"), [("127.0.0.1", False), ("::1", False), ("127.0.0.1", True)])
async def test_a_server_is_reached_by_the_next_command_and_by_the_browser(any_sandbox, start, put, address, unconfined):
    put("page.txt", "first")
    port, shown = free_port(), []
    # A rule for the port must not keep a job from serving it.
    assistant = start(allow=(f"port:{port}",) if address == "::1" else ())
    assistant.log.follow(lambda item: isinstance(item, JobsChanged) and shown.append(item.jobs))
    await begin(assistant, f"{PYTHON} -m http.server -b {address} {port}", unconfined=unconfined)
    await output_until(assistant, f"[Job 1 is running, at localhost:{port}]")

    inside = await assistant.use("execute_command", command=f"curl -sS localhost:{port}/page.txt")
    put("page.txt", "second")
    async with httpx.AsyncClient() as browser:
        outside = await browser.get(f"http://127.0.0.1:{port}/page.txt")
        assert (inside.output, outside.text, shown[-1][0].ports) == ("first\n[Exit status 0]", "second", (port,))

        stopped = await assistant.use("job", id=1, stop=True)
        assert "GET /page.txt" in stopped.output and "[Job 1 was stopped]" in stopped.output and shown[-1] == ()
    await until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) != 0)


async def test_a_port_that_is_taken_on_the_users_machine_is_reported(sandboxed, start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assistant = start()
        await begin(assistant, f"{PYTHON} -m http.server -b 127.0.0.1 {taken.getsockname()[1]}")

        assert "is running, at" not in await output_until(assistant, "which is taken on your machine")
    assert assistant.events(Noticed)[0].code == "port_taken"


@pytest.mark.usefixtures("either")
class TestWithAndWithoutASandbox:
    async def test_a_job_takes_input_and_its_end_is_reported(self, start, project):
        assistant = start()
        await begin(assistant, 'read name; echo "hello $name" | tee made; exit 3')

        too_long = await assistant.use("job", id=1, input="x" * 5000)
        result = await assistant.use("job", id=1, input="世界", wait=20)

        assert "4,095 bytes" in too_long.output
        assert (result.outcome, result.output) == ("failed", "hello 世界\n[Job 1 has ended with status 3]")
        assert (project / "made").exists() and assistant.events(Noticed)[-1].code == "job_ended"
        assert assistant.events(FilesChanged)[0].beyond_undo[0].reason == "job"
        assert "takes no input" in (await assistant.use("job", id=1, input="more")).output
        assert "There is no job 2" in (await assistant.use("job", id=2)).output

    @pytest.mark.parametrize(("name", "how"), [("INT", {"input": "\x03", "wait": 20}), ("TERM", {"stop": True})])
    async def test_a_job_can_clean_up_when_it_is_interrupted_or_stopped(self, start, name, how):
        assistant = start()
        await begin(assistant, f"trap 'echo cleaned; exit' {name}; echo ready; while :; do sleep 0.05; done")
        await output_until(assistant, "ready")

        assert "cleaned" in (await assistant.use("job", id=1, **how)).output

    async def test_output_is_bounded_and_read_once(self, start):
        assistant = start()
        await begin(assistant, "read; seq 300000")

        first = await assistant.use("job", id=1, input="\n", wait=60)
        second = await assistant.use("job", id=1)

        assert "characters left out" in first.output and "300000" in first.output and len(first.output) < 21_000
        assert second.output.startswith("[No new output]")


async def test_in_preview_a_job_and_its_input_are_asked_about(layered, start):
    assistant = start(mode="preview")
    await begin(assistant, "cat")
    await assistant.use("job", id=1, input="typed", wait=0.01)
    await assistant.use("job", id=1, stop=True)

    assert [question.proposal.input for question in assistant.questions] == ["", "typed"]
    assert "writes to the project directly" in assistant.questions[0].warning
    assert (await begin(start(mode="plan"), "cat")).outcome == "denied"


async def test_a_deny_rule_holds_for_what_is_typed_into_a_job(sandboxed, start, put):
    path = put("a")
    assistant = start(reject(), mode="auto", deny=("rm *",))
    await begin(assistant, "bash")

    assert (await assistant.use("job", id=1, input="rm a")).outcome == "denied" and path.exists()


@pytest.mark.parametrize("poll", [calls("job", id=1), calls("execute_command", command="sleep 0.01; echo building")])
async def test_waiting_on_a_job_is_no_loop(sandboxed, start, server, poll):
    server.will(calls("execute_command", command="sleep 600", background=True), *[poll] * 6, says("Still building."))
    assistant = start()

    assert await assistant.turn() == "answered" and not assistant.events(ModelNudged)


async def test_a_job_is_stopped_when_a_secret_is_saved_past_its_mask(sandboxed, start, put):
    secret = put(".env", "A=old")
    assistant = start()
    await begin(assistant, "echo ready; while :; do cat .env; sleep 0.01; done")
    await output_until(assistant, "ready")

    put("draft", "A=DUMMYSECRET").rename(secret)
    result = await assistant.use("job", id=1, wait=20)

    assert "DUMMYSECRET" not in result.output and ".env was saved" in result.output


@pytest.mark.parametrize("unconfined", [False, True])
@pytest.mark.parametrize("ending", ["terminate", "kill"])
async def test_no_job_outlives_the_program(sandboxed, server, project, unconfined, ending):
    duration = f"600.{uuid.uuid4().int % 10**9}"
    server.will(
        calls("execute_command", command=f"trap '' TERM; sleep {duration}", unconfined=unconfined, background=True)
    )
    server.will(calls("job", id=1, wait=600))
    flags = ["--base-url", server.url, "-m", "scripted", "--mode", "auto", "-p", "Go"]
    rule = f"--allow=unconfined:trap '' TERM; sleep {duration}"

    with subprocess.Popen([*COMMAND, *flags, rule], cwd=project, stdin=subprocess.DEVNULL) as program:
        family = psutil.Process(program.pid)
        await until(lambda: any(p.info["cmdline"] == ["sleep", duration] for p in psutil.process_iter(["cmdline"])))
        descendants = family.children(recursive=True)
        getattr(program, ending)()

    await until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in descendants))
