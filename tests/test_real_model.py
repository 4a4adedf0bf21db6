"""The whole product on the real embedded model, in tmux. The first run downloads it."""

import os
import shlex
import subprocess
import time

import platformdirs
import pytest

from tests.support.terminal import COMMAND

pytestmark = pytest.mark.real_model

REAL_CACHE = str(platformdirs.user_cache_path())
CONFIG = 'HOST = "localhost"\nPORT = 8431\n'
CALC = "def add(a, b):\n    return a - b\n\n\ndef mul(a, b):\n    return a * b\n"


class Tmux:
    def __init__(self, socket, folder, arguments):
        self._socket = socket
        self.run("new-session", "-d", "-x160", "-y48", "-c", folder, shlex.join([*COMMAND, *arguments]))

    def run(self, *arguments):
        environment = os.environ | {"XDG_CACHE_HOME": REAL_CACHE}
        return subprocess.check_output(["tmux", "-u", "-S", self._socket, *arguments], text=True, env=environment)

    def wait_for(self, *texts, seconds=600):
        deadline = time.monotonic() + seconds
        while not any(text in (screen := self.run("capture-pane", "-p")) for text in texts):
            assert time.monotonic() < deadline, screen
            time.sleep(0.5)
        return screen

    def ask(self, text):
        """Send a message, approve what it leads to, and return the last screen and the number of approvals."""
        self.run("send-keys", "-l", text, ";", "send-keys", "Enter")
        self.wait_for("Working")
        approvals = 0
        while "^N reject" in (screen := self.wait_for("^N reject", "Enter send")):
            self.run("send-keys", "C-y")
            approvals += 1
            time.sleep(1)
        return screen, approvals


@pytest.fixture
def app(tmp_path, project):
    tmux = Tmux(tmp_path / "tmux", project, ["--local"])
    yield tmux
    tmux.run("kill-server")


def test_it_creates_a_file_answers_from_one_and_changes_one(app, project):
    (project / "config.py").write_text(CONFIG)
    (project / "calc.py").write_text(CALC)
    app.wait_for("◆ warm-up", seconds=3600)

    _, approvals = app.ask("Create a file hello.py that prints Hello, world")
    assert approvals and "Hello, world" in (project / "hello.py").read_text()

    screen, _ = app.ask("Which port does config.py set?")
    assert "8431" in screen and "✓ read_file config.py" in screen

    _, approvals = app.ask("In calc.py, make add() return a + b.")
    assert approvals and (project / "calc.py").read_text() == CALC.replace("a - b", "a + b")


@pytest.mark.parametrize("protocol", ["native", "react", "json", "tagged"])
def test_it_edits_a_file_under_each_protocol(project, protocol):
    (project / "config.py").write_text(CONFIG)
    arguments = ["--local", "--tool-protocol", protocol, "--mode", "edit", "--max-steps", "8", "-C", project]

    run = subprocess.run(
        [*COMMAND, *arguments, "-p", "Change the port in config.py to 9000."],
        env=os.environ | {"XDG_CACHE_HOME": REAL_CACHE},
        stdin=subprocess.DEVNULL,
    )

    assert run.returncode == 0 and (project / "config.py").read_text() == CONFIG.replace("8431", "9000")
