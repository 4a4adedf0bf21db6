import asyncio
import subprocess
import uuid

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.events import CallFinished, CommandOutput, FilesChanged
from jchatmind_tui.workspace.shell.output import Output
from jchatmind_tui.workspace.shell.process import LEFT_RUNNING
from tests.support.assistant import reject, until
from tests.support.script import call, calls, says, step
from tests.support.terminal import COMMAND


@pytest.fixture
def sleeper():
    """A command that sleeps, and a way to count how many of it are alive."""
    duration = f"600.{uuid.uuid4().int % 10**9}"

    def alive():
        return sum(p.info["cmdline"] == ["sleep", duration] for p in psutil.process_iter(["cmdline"]))

    return f"sleep {duration}", alive


@pytest.mark.usefixtures("either")
class TestWithAndWithoutASandbox:
    async def test_the_model_gets_both_streams_and_the_status_and_there_is_no_stdin(self, run):
        result = await run("echo out; echo 错 >&2; cat; exit 3")

        assert (result.outcome, result.output) == ("failed", "out\n错\n[Exit status 3]")

    async def test_a_timeout_ends_the_whole_tree_and_returns_what_was_printed(self, run, sleeper):
        sleep, alive = sleeper

        result = await run(f"echo begun; setsid {sleep} & (trap '' TERM; {sleep}) & {sleep}", timeout=1.5)

        assert result.output == "begun\n[Timed out after 1.5 s]"
        await until(lambda: not alive())

    async def test_esc_does_the_same_and_what_had_changed_is_recorded(self, start, server, sleeper):
        sleep, alive = sleeper
        server.will(calls("execute_command", command=f"echo x > made; echo begun; setsid {sleep} & {sleep}"))
        assistant, shown = start(), []
        assistant.log.follow(lambda item: isinstance(item, CommandOutput) and shown.append(item.text))
        turn = asyncio.create_task(assistant.turn())
        await until(lambda: shown == ["begun"] and alive() == 2)

        turn.cancel()
        await asyncio.wait([turn])

        [result] = assistant.events(CallFinished)
        assert result.outcome == "cancelled" and result.output.startswith("begun\n[Interrupted]")
        assert assistant.events(FilesChanged)[0].files[0].name == "made"
        await until(lambda: not alive())

    async def test_a_background_child_does_not_hang_the_call(self, run, sleeper):
        sleep, alive = sleeper

        assert (await run(f"{sleep} & echo done")).output == f"done\n{LEFT_RUNNING}\n[Exit status 0]"
        await until(lambda: not alive())

    async def test_endless_output_is_cut_to_its_head_and_tail(self, run):
        result = await run("echo first; seq 3000000; echo last")

        assert result.output.startswith("first\n1\n") and result.output.endswith("3000000\nlast\n[Exit status 0]")
        assert "characters left out" in result.output and len(result.output) < 21_000


@pytest.mark.parametrize("unconfined", [False, True])
async def test_nothing_outlives_the_program_even_if_it_is_killed(sandboxed, server, project, sleeper, unconfined):
    sleep, alive = sleeper
    server.will(calls("execute_command", command=sleep, unconfined=unconfined))
    flags = ["--base-url", server.url, "-m", "scripted", "--allow", "unconfined:sleep *", "-p", "Go"]
    with subprocess.Popen([*COMMAND, *flags], cwd=project, stdin=subprocess.DEVNULL) as program:
        await until(alive)
        program.kill()

    await until(lambda: not alive())


@given(st.integers(1, 9))
def test_progress_lines_collapse_and_colours_go_however_the_bytes_arrive(size):
    data = "a\r\n10%\r55%\r100%\r\n\x1b[31m红\x1b[0m\nspin\x1b[1Gspun\x1b[K".encode()
    output = Output(keep=100)
    for start in range(0, len(data), size):
        output.feed(data[start : start + size])

    assert output.decoded().text == "a\n100%\n红\nspun"


async def test_a_command_runs_between_the_writes_before_it_and_the_reads_after_it(start, server):
    write = call("write_file", file_path="a", content="one")
    server.will(step(write, call("execute_command", command="cp a b"), call("read_file", file_path="b")), says("Ok."))
    await start().turn()

    assert server.requests[-1].results[1:] == ["[Exit status 0]\n[It changed: b]", "1|one"]


async def test_the_users_own_command_is_not_asked_about_and_reaches_the_model_with_the_next_message(
    start, server, home
):
    (home / "note").write_text("from home")
    server.will(says("I see."))
    assistant = start(reject(), mode="plan")

    await assistant.runtime.run_command("cat ~/note")
    assert not server.requests and not assistant.questions

    await assistant.turn("What was that?")
    assert server.requests[0].last.startswith("[The user ran: cat ~/note]\nfrom home")
