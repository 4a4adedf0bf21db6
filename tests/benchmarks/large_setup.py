"""Launch time in a project with 100 instruction, rule, skill, command and agent files, against an empty one.

python -m tests.benchmarks.large_setup [ROUNDS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.race.terminal import StampingTerminal

_PROBE = "qz"
_BODY = "Check the change with care, run `make test`, and report on $ARGUMENTS to lee@example.com.\n" * 30
_ABOUT = "description: Use when: the work touches part {n}, or the user asks about it"
_KINDS = {
    "rules/part{n}.md": 'paths:\n  - "src/part{n}/**/*.py"',
    "skills/group/skill{n}/SKILL.md": f"name: skill{{n}}\n{_ABOUT}",
    "commands/group/command{n}.md": f"{_ABOUT}\nargument-hint: [a] [b]\nallowed-tools: Bash(git add:*), Read",
    "agents/agent{n}.md": f"name: agent{{n}}\n{_ABOUT}\ntools: Read, Grep, WebSearch\nmodel: sonnet\ncolor: red",
}


def make_project(folder, files_of_each_kind):
    folder.mkdir()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    (folder / "CLAUDE.md").write_text("Be brief.")
    for number in range(files_of_each_kind):
        for name, header in _KINDS.items():
            path = folder / ".claude" / name.format(n=number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"---\n{header.format(n=number)}\n---\nPart {number}.\n{_BODY}")
    return folder


def launch(project, home, url):
    """The seconds until the prompt shows what is typed, and until the welcome text names what was loaded."""
    command = [sys.executable, "-m", "jchatmind_tui", "--base-url", url, "-m", "scripted"]
    variables = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm-256color"}
    terminal = StampingTerminal(command, variables, project)
    try:
        while not terminal.watch(0.01, lambda: _PROBE in terminal.text):
            assert terminal.process.poll() is None, terminal.text
            if not terminal.echoes_by_itself:
                terminal.type(_PROBE)
        return terminal.stamp - terminal.launched, terminal.time_of("CLAUDE.md") - terminal.launched
    finally:
        terminal.process.kill()
        terminal.process.wait()


def main(rounds):
    command = [sys.executable, "-m", "tests.benchmarks.race.model"]
    model = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        url = f"http://127.0.0.1:{int(model.stdout.readline())}/v1"
        with tempfile.TemporaryDirectory() as name:
            top = Path(name)
            projects = [make_project(top / "empty", 0), make_project(top / "large", 25)]
            # The two take turns, so that other load on the machine slows both alike. The first round warms caches.
            runs = [[launch(project, top / "home", url) for project in projects] for _ in range(rounds + 1)][1:]
    finally:
        model.kill()
    for index, moment in enumerate(("prompt", "loaded")):
        empty, large = (median(run[which][index] for run in runs) for which in (0, 1))
        print(f"{moment}: {empty * 1000:.0f} ms empty, {large * 1000:.0f} ms with 100 files, {large / empty - 1:+.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 15)
