"""Background commands in an editor."""

import os

import pytest

from tests.acp.shown import text_in
from tests.support.assistant import until
from tests.support.script import calls, says


def job(command):
    return calls("execute_command", command=command, background=True, unconfined=True)


async def test_a_jobs_output_and_exit_are_shown_between_turns_and_the_model_still_gets_them(editor, server, put):
    waits = "until [ -e {} ]; do sleep 0.05; done"
    command = f"{waits.format('one')}; echo rebuilt; {waits.format('two')}; echo crashed; exit 3"
    server.will(job(command), says("Started."), calls("job", id=1), says("It crashed."))
    async with editor() as user:
        await user.says("Start it")
        put("one")
        await until(lambda: "rebuilt" in text_in(user.row("Job 1")))
        assert user.row("Job 1").status == "in_progress"
        put("two")
        await until(lambda: "Job 1 ended with status 3" in user.text())
        assert user.row("Job 1").status == "failed" and "crashed" in text_in(user.row("Job 1"))
        await user.says("What happened?")

    assert "rebuilt\ncrashed" in server.requests[-1].last


async def test_jobs_are_listed_and_stopped_by_number(editor, server):
    server.will(job("sleep 600"), says("Started."))
    async with editor() as user:
        await user.says("Start it")
        for typed, expected in [
            ("/jobs", "Job 1: sleep 600"),
            ("/jobs 2", "'2' is not one of: 1"),
            ("/jobs 1", "Stopped job 1"),
            ("/jobs", "No job is running"),
        ]:
            before = user.text()
            await user.says(typed)
            assert expected in user.text().removeprefix(before)

    assert user.row("Job 1").status == "completed"


@pytest.mark.parametrize("ending", ["close", "quit"])
async def test_a_job_ends_with_its_session(editor, server, project, ending):
    server.will(job("echo $$ > pid; exec sleep 600"), says("Started."))
    async with editor() as user:
        await user.says("Start it")
        if ending == "close":
            await user.agent.close_session(session_id=user.session_id)
            await until(lambda: user.row("Job 1").status == "completed")
        else:
            user.process.stdin.close()
            assert await user.process.wait() == 0
        with pytest.raises(ProcessLookupError):
            os.kill(int((project / "pid").read_text()), 0)
