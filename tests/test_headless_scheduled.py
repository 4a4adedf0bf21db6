"""`-p` as cron runs it."""

import json
import os
import subprocess
import threading
from subprocess import DEVNULL, PIPE

import pytest

from tests.support.assistant import until
from tests.support.script import calls, says


@pytest.fixture
def job(command, project, home):
    def job(*flags):
        bare = {"PATH": "/usr/bin:/bin", "HOME": str(home)}
        arguments = [*command, "-C", project, "--session", "nightly", "--output-format", "json", *flags]
        return subprocess.Popen(
            [*arguments, "-p", "记一笔"],
            cwd="/",
            env=bare,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )

    return job


def ended(process):
    stdout, stderr = process.communicate(timeout=60)
    return process.returncode, json.loads(stdout or "null"), os.fsdecode(stderr)


def test_a_job_carries_on_from_run_to_run_within_its_rules(job, server, project):
    server.will(calls("write_file", file_path="日志/1.md", content="一"), says("好"))
    server.will(calls("write_file", file_path="other.md", content="二"), says("不行"))

    first, second = (ended(job("--allow", "write:日志/")) for _ in range(2))

    assert (first[0], second[0], first[1]["session_id"]) == (0, 4, second[1]["session_id"])
    assert [path.name for path in project.rglob("*.md")] == ["1.md"]
    assert [m["content"] for m in server.requests[-1].messages if m["role"] == "user"] == ["记一笔"] * 2


async def test_a_second_run_is_refused_while_the_first_is_at_work(job, server):
    server.will(says("Slow.", gate=(gate := threading.Event())))
    first = job()
    await until(lambda: server.requests)

    status, _, words = ended(job())
    gate.set()

    assert status == 2 and "is open in another jchatmind-tui" in words
    assert ended(first)[0] == 0 and len(server.requests) == 1


def test_the_time_limit_stops_a_turn_and_the_next_run_goes_on(job, server):
    server.will(calls("execute_command", command="sleep 600"))

    status, result, _ = ended(job("--timeout", "3", "--allow", "unconfined:sleep *"))
    assert (status, result["outcome"]) == (3, "time_limit") and "Stopped at the time limit" in result["answer"]

    server.script[:] = [says("Back.")]
    assert ended(job())[1]["answer"] == "Back."
