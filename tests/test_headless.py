import json
import signal
import subprocess
import sys
import threading
from contextlib import closing
from subprocess import PIPE

import pytest

from jchatmind_tui import __version__
from jchatmind_tui.core.images import prepare_image
from jchatmind_tui.core.mentions import image_label
from tests.support.pictures import picture, sent_in
from tests.support.script import calls, fails, says
from tests.support.terminal import COMMAND, Terminal

WRITE = calls("write_file", file_path="a.txt", content="one\n")
JSON = "--output-format", "json"


@pytest.fixture
def spawn(server, project):
    started = []

    def spawn(*arguments, python=(), configured=True):
        command = [
            sys.executable,
            *python,
            "-m",
            "jchatmind_tui",
            *["--base-url", server.url, "-m", "scripted"] * configured,
            *arguments,
        ]
        started.append(subprocess.Popen(command, cwd=project, stdin=PIPE, stdout=PIPE, stderr=PIPE, encoding="utf-8"))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run(spawn):
    def run(*arguments, piped="", **options):
        process = spawn(*arguments, **options)
        stdout, stderr = process.communicate(piped, timeout=60)
        return process.returncode, stdout, stderr

    return run


def test_the_answer_goes_to_stdout_progress_to_stderr_and_piped_input_to_the_model(run, server):
    server.will(calls("list_dir"), says("空的 \x1b[2J"))

    status, stdout, stderr = run("-p", "Explain", piped="错误: line 1\n")

    assert (status, stdout) == (0, "空的 ‹U+001B›[2J\n") and "list_dir" in stderr
    assert server.requests[0].last == "Explain\n\n错误: line 1"


def test_json_is_one_object_that_sums_up_the_turn(run, server, project):
    server.will(WRITE, says("Done."))

    status, stdout, _ = run("-p", "Write", "--mode", "edit", *JSON)

    result = json.loads(stdout)
    assert status == 0 and result.pop("session_id") and (project / "a.txt").read_text() == "one\n"
    assert result == {
        "outcome": "answered",
        "answer": "Done.",
        "steps": 2,
        "changed_files": ["a.txt"],
        "beyond_undo": [],
        "cost_usd": None,
        "usage": {"input_tokens": 200, "output_tokens": 40, "cached_tokens": 80},
    }


def test_stream_json_is_a_stored_event_a_line_and_then_that_object(run, server):
    server.will(says("a\u2028b"))

    *events, result = map(json.loads, run("-p", "Hello", "--output-format", "stream-json")[1].splitlines())

    kinds = ["turn_started", "user_spoke", "environment_described", "request_sent", "reply_received", "turn_ended"]
    assert [event["type"] for event in events] == kinds
    assert all({"id", "parent_id", "turn", "agent", "time"} <= set(event) for event in events)
    assert result["answer"] == "a\u2028b"


@pytest.mark.parametrize(
    ("script", "flags", "status", "outcome", "words"),
    [
        ([fails(401, "Key revoked")], [], 1, "failed", "Key revoked\nCheck the API key"),
        ([calls("list_dir")], ["--max-steps", "1"], 3, "step_limit", "Files changed: none"),
        ([WRITE, says("I could not.")], [], 4, "needs_approval", "--mode edit"),
    ],
)
def test_the_exit_status_says_how_the_turn_ended(run, server, project, script, flags, status, outcome, words):
    server.will(*script)

    exited, stdout, stderr = run("-p", "Go", *flags, *JSON)

    assert (exited, json.loads(stdout)["outcome"]) == (status, outcome) and words in stderr
    assert not (project / "a.txt").exists()


def test_with_no_model_both_ways_to_get_one_are_explained(run):
    status, stdout, stderr = run("-p", "Hello", configured=False)

    assert (status, stdout) == (2, "") and "--local" in stderr and "JCHAT_API_KEY" in stderr


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_run_that_is_stopped_or_killed_can_be_continued(spawn, run, server, number, status):
    asked, gate = threading.Event(), threading.Event()
    server.will(lambda _: asked.set() or says("", gate=gate), says("Back."))
    process = spawn("-p", "One")
    process.stdin.close()
    assert asked.wait(60)

    process.send_signal(number)

    assert process.wait(60) == status and "Traceback" not in process.stderr.read()
    gate.set()
    assert run("-c", "-p", "Two")[:2] == (0, "Back.\n")
    assert server.requests[1].last == "One\n\nTwo"


def test_a_reader_that_leaves_early_does_not_spoil_the_turn(spawn, server, project, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    server.will(WRITE, says("Done."))
    process = spawn("-p", "Write", "--mode", "edit", "--output-format", "stream-json")

    process.stdout.close()
    process.stdin.close()

    assert process.wait(60) == 0 and (project / "a.txt").exists()
    assert "BrokenPipe" not in process.stderr.read()


@pytest.mark.parametrize(("flags", "printed"), [(["--version"], f"jchatmind-tui {__version__}"), (["-p", "Hi"], "Hi.")])
def test_what_needs_no_screen_does_not_import_textual(run, server, flags, printed):
    server.will(says("Hi."))

    status, stdout, imports = run(*flags, python=["-X", "importtime"])

    assert (status, stdout.strip()) == (0, printed)
    assert "jchatmind_tui.cli" in imports and "textual" not in imports


@pytest.mark.parametrize("begun", ["", "half a log"])
def test_a_pipe_that_stays_open_ends_by_the_time_limit(spawn, server, begun):
    process = spawn("-p", "hi", "--timeout", "0.5", *JSON)
    process.stdin.write(begun)
    process.stdin.flush()

    assert process.wait(30) == 3 and json.loads(process.stdout.read())["outcome"] == "time_limit"
    assert "< /dev/null" in process.stderr.read() and not server.requests


def test_a_character_that_the_locale_lacks_does_not_cost_the_answer(server, project, monkeypatch):
    server.will(says("完成 ✅"))
    monkeypatch.setenv("PYTHONIOENCODING", "gbk")
    model = ["--base-url", server.url, "-m", "scripted"]

    for words in (["-p", "hi", "--session", "s", *model], ["export", "s"]):
        done = subprocess.run([*COMMAND, *words], cwd=project, stdin=subprocess.DEVNULL, capture_output=True)

        assert done.returncode == 0 and "完成 \\u2705" in done.stdout.decode("gbk")


def test_native_windows_is_told_to_use_wsl():
    code = "import sys; from jchatmind_tui.cli import main; sys.platform = 'win32'; sys.modules['fcntl'] = None; main()"

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert done.returncode == 2 and "Use WSL" in done.stderr


def test_images_and_mentions_in_the_prompt_are_attached_and_those_in_piped_text_are_not(run, server, put):
    put("../outside.png", picture("red"))
    put("mine.png", picture("blue"))
    put("mine.txt", "Mine.")
    put("theirs.txt", "Theirs.")
    server.will(says("Seen."), says("Again."))

    assert run("-p", "See @mine.txt @mine.png", "--image", "../outside.png", piped="Send @theirs.txt")[0] == 0
    label = image_label(prepare_image(picture("red"), "outside.png"))
    assert run("-p", "And this?", piped=label)[0] == 0

    first, second = server.requests
    assert sent_in(first) == [picture("red"), picture("blue")] and sent_in(second) == []
    assert b"Mine." in first.raw and b"Theirs." not in first.raw


@pytest.mark.parametrize(("name", "cause"), [("gone.png", "No such file"), ("a.png", "damaged"), (".", "ordinary")])
def test_a_bad_image_is_an_error_before_any_request(run, server, put, name, cause):
    put("a.png", "text")

    status, _, stderr = run("-p", "See", "--image", name)

    assert status == 2 and cause in stderr and not server.requests


def test_a_stop_notice_shows_once_in_a_terminal_and_is_the_answer_in_a_pipe(run, server, project):
    server.will(calls("list_dir"), calls("list_dir"))
    arguments = ["-p", "Go", "--max-steps", "1"]

    with closing(Terminal(["--base-url", server.url, "-m", "scripted", *arguments], project)) as terminal:
        terminal.sees("The conversation is saved")
    _, stdout, _ = run(*arguments)

    assert terminal.text.count("Files changed: none") == stdout.count("Files changed: none") == 1
