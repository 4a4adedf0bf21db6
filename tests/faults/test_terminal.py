"""A terminal that closes, is suspended or sends nonsense, and an error that nobody expected."""

import subprocess
import sys
import threading

import psutil
import pytest

from tests.support.script import calls, says
from tests.support.terminal import COMMAND, CTRL_Q, CTRL_Z

KEY = "sk-0123456789abcdef"


def breaking(name):
    """The command, with this function made to fail in words that hold the key."""
    patch = f"mock.patch('jchatmind_tui.{name}', side_effect=ZeroDivisionError('it was ' + {KEY[::-1]!r}[::-1]))"
    return [sys.executable, "-c", f"from unittest import mock; {patch}.start(); import jchatmind_tui.__main__"]


@pytest.fixture
def error_log(home):
    (home / "config/jchatmind").mkdir(parents=True)
    (home / "config/jchatmind/config.toml").write_text(f'api_key = "{KEY}"')
    return home / "cache/jchatmind/errors.log"


def test_closing_the_terminal_ends_the_app_and_its_command_and_keeps_the_draft(terminal, server):
    server.will(calls("execute_command", command="while echo tick; do sleep 0.01; done"))
    app = terminal("--allow", "unconfined:while echo tick; do sleep 0.01; done", "Go")
    app.sees("│ tick")
    app.type("My draft")
    app.sees("My draft")
    children = psutil.Process(app.process.pid).children(recursive=True)

    app.hang_up()

    assert app.process.wait(30) == 0 and children
    app.until(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))
    again = terminal("-c")
    again.sees("My draft")
    again.sees("Interrupted")


def test_ctrl_z_gives_the_terminal_back_and_the_turn_goes_on_afterwards(terminal, server):
    server.will(says("Half said", gate=(gate := threading.Event())), says("Next."))
    app = terminal("Go")
    app.sees("Half said")
    process = psutil.Process(app.process.pid)

    app.type(CTRL_Z)
    app.until(lambda: process.status() == "stopped" and app.is_restored)
    gate.set()
    app.screen.reset()
    process.resume()

    app.sees("Half said")
    app.type("Again\r")
    app.sees("Next.")
    app.type(CTRL_Q)
    assert app.exit_status() == 0 and app.is_restored


def test_bytes_that_are_not_utf8_do_not_end_the_app(terminal):
    app = terminal()
    app.type("你好 still here".encode("gbk"))

    app.sees("still here")
    assert app.process.poll() is None


@pytest.mark.parametrize(
    ("name", "keys"), [("tui.commands.view.help", "/help\r"), ("tui.commands.view.theme_names", "/theme\r")]
)
def test_an_unexpected_error_restores_the_terminal_and_leaves_a_log_without_keys(terminal, error_log, name, keys):
    app = terminal(command=breaking(name))
    app.type(keys)

    assert app.exit_status() == 1 and app.is_restored
    assert b"errors.log" in app.raw and KEY.encode() not in app.raw
    assert "ZeroDivisionError: it was [redacted API key]" in error_log.read_text() and KEY not in error_log.read_text()


def test_an_unexpected_error_in_a_turn_ends_only_the_turn(terminal, error_log):
    app = terminal("Go", command=breaking("agent.hooks.instructions.InstructionsHook.before_request"))

    app.sees("An unexpected error (ZeroDivisionError)")
    assert app.process.poll() is None and KEY.encode() not in app.raw and KEY not in error_log.read_text()


def test_an_unexpected_error_without_a_screen_is_logged_too(server, project, error_log):
    command = [
        *breaking("agent.hooks.instructions.InstructionsHook.before_request"),
        "--base-url",
        server.url,
        "-m",
        "scripted",
        "-p",
        "Go",
    ]

    ran = subprocess.run(command, cwd=project, input="", capture_output=True, text=True)

    assert ran.returncode == 1 and "errors.log" in ran.stderr and "Traceback" not in ran.stderr
    assert "it was [redacted API key]" in error_log.read_text()


@pytest.mark.parametrize("arguments", [["--version"], ["-p", "Hi"]])
def test_textual_is_not_imported_without_a_screen(server, project, arguments):
    server.will(says("Hello."))
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "--base-url", server.url, "-m", "scripted", *arguments]

    ran = subprocess.run(command, cwd=project, input="", capture_output=True, text=True, check=True)

    assert "jchatmind_tui.cli" in ran.stderr and "textual" not in ran.stderr


@pytest.mark.usefixtures("sandboxed")
def test_a_sandboxed_command_cannot_reach_the_terminal(terminal, server):
    server.will(calls("execute_command", command="echo INTRUDER | rev > /dev/tty"), says("Tried."))
    app = terminal("--mode", "auto", "Go")
    app.sees("Tried.")

    assert "No such device" in server.requests[-1].last and b"REDURTNI" not in app.raw
