"""aider on the tasks of `eval`, with the embedded model: `python -m tests.benchmarks.aider AIDER [TASKS]`.

AIDER is its executable. TASKS, `--only` and `--timeout` are as for `eval`. Where a task is to make tests pass, aider is
given the task's check as `--test-cmd`, with `--auto-test`. Everything runs in a network namespace that has only
loopback, so the model must have been downloaded already. This needs `unshare`, `ip` and git.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from jchatmind_tui.evals import DEFAULTS
from jchatmind_tui.evals.judging import scratch_copy, why_not_done
from jchatmind_tui.evals.suites import SHIPPED, load_tasks
from jchatmind_tui.llm.local.engine import EngineConfig, EngineMessage
from jchatmind_tui.llm.local.library import DEFAULT_MODEL
from jchatmind_tui.llm.local.model import CONTEXT_WINDOW, short_name
from jchatmind_tui.workspace.shell.access import Grants

KEY = "for-the-yardstick"
MODEL = f"openai/{short_name(DEFAULT_MODEL)}"
# None of these bears on an edit. A commit would only spend one more request, on its message.
OFF = ["analytics", "check-update", "show-release-notes", "show-model-warnings", "gitignore", "auto-commits", "pretty"]


@contextlib.contextmanager
def engine():
    command = [sys.executable, "-m", "jchatmind_tui.llm.local.engine"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, bufsize=0) as process:
        process.stdin.write(msgspec.json.encode(EngineConfig(DEFAULT_MODEL, KEY, CONTEXT_WINDOW)) + b"\n")
        words = (msgspec.json.decode(line, type=EngineMessage) for line in process.stdout)
        last = next(word for word in words if word.address or word.error)
        yield last.address or sys.exit(last.error)


def environment_for(home, address):
    """With these files it knows the model's window, and has no price list to fetch."""
    facts = json.dumps({MODEL: {"max_input_tokens": CONTEXT_WINDOW, "litellm_provider": "openai", "mode": "chat"}})
    (home / ".aider/caches").mkdir(parents=True)
    (home / ".aider/caches/model_prices_and_context_window.json").write_text(facts)
    (home / ".aider.model.metadata.json").write_text(facts)
    (home / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
    server = {"OPENAI_API_BASE": f"{address}/v1", "OPENAI_API_KEY": KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"} | server


def attempt(aider, task, environment, seconds):
    """Why it failed, if it did. What aider says goes to stderr."""
    files = dict.fromkeys([*task.files, *task.solution])
    named = [name for name in files if re.search(rf"(?<![\w/]){re.escape(name)}(?!\w)", task.prompt, re.ASCII)]
    flags = ["--model", MODEL, "--yes-always", *(f"--no-{name}" for name in OFF), "--message", task.prompt]
    if "failing-test" in task.tags:
        flags += ["--test-cmd", task.check, "--auto-test"]
        # It may edit the code, and only read the tests.
        flags += [f"--read={name}" for name in named if name in task.exact]
        named = [name for name in named if name not in task.exact]
    with scratch_copy(task) as folder:
        there = {"cwd": folder, "env": environment, "stdin": DEVNULL, "stdout": sys.stderr}
        subprocess.run("git init -q && git add . && git commit -qm Start", shell=True, check=True, **there)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run([aider, *flags, *named], timeout=seconds, **there)
        return asyncio.run(why_not_done(folder, task, Grants()))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("aider")
    parser.add_argument("tasks", type=Path, nargs="?", default=SHIPPED)
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--timeout", type=float, default=DEFAULTS["timeout"])
    given = parser.parse_args()
    if "IN_NAMESPACE" not in os.environ:
        again = ["unshare", "--map-root-user", "--net", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        sys.exit(subprocess.run(again, env=os.environ | {"IN_NAMESPACE": "1"}).returncode)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    tasks, passed = load_tasks(given.tasks, given.only), []
    with engine() as address, tempfile.TemporaryDirectory() as home:
        environment = environment_for(Path(home), address)
        for task in tasks:
            began = time.monotonic()
            fault = attempt(os.path.abspath(given.aider), task, environment, given.timeout)
            passed += [task] * (not fault)
            print(f"{'✗' if fault else '✓'} {task.name:24} {time.monotonic() - began:4.0f} s  {fault}", flush=True)
    print(f"Passed {len(passed)}/{len(tasks)}")
    for tag in sorted({tag for task in tasks for tag in task.tags}):
        print(f"  {tag:16} {sum(tag in task.tags for task in passed)}/{sum(tag in task.tags for task in tasks)}")


if __name__ == "__main__":
    main()
