"""One program through one scenario. It runs as process 1 of namespaces that have only loopback, and ends them."""

import contextlib
import json
import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import median, quantiles

import psutil

from tests.benchmarks.race.answers import last_word
from tests.benchmarks.race.contestants import prepared
from tests.benchmarks.race.terminal import StampingTerminal

_PROBE = "qz"
_CLEAR_LINE = "\x15"


class Heat:
    def __init__(self, name, peers):
        home, project = peers / "homes" / name, peers / "project"
        for folder in (home, project):
            folder.mkdir(parents=True, exist_ok=True)
        (project / "main.py").write_text('print("hello")\n')
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
        self._model = subprocess.Popen([sys.executable, "-m", "tests.benchmarks.race.model"], stdout=subprocess.PIPE)
        url = f"http://127.0.0.1:{int(self._model.stdout.readline())}/v1"
        command, variables = prepared(name, peers, url, home, project)
        variables |= {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
        variables |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.figures = {"uncaused": 0}
        self.terminal = StampingTerminal(command, variables, project)

    def cpu(self):
        """Linux names a process's clock by its id. That counts nanoseconds, where psutil counts ticks of 10 ms."""
        return self._total(lambda process: time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4]))

    def megabytes(self):
        return self._total(lambda process: process.memory_info().rss) / 2**20

    def open(self):
        """The prompt is there once it shows what is typed. Enter follows after 0.4 s."""
        terminal = self.terminal
        while not terminal.watch(0.025, lambda: _PROBE in terminal.text):
            assert terminal.process.poll() is None, terminal.text
            if not terminal.echoes_by_itself:
                terminal.type(_PROBE)
        launch = terminal.stamp - terminal.launched
        terminal.watch(0.2)
        terminal.type(_CLEAR_LINE)
        assert terminal.watch(10, lambda: _PROBE not in terminal.text), terminal.text
        entered = self.send("hello", 0)
        terminal.time_of(last_word(0))
        self.figures |= {"launch": launch, "first_request": launch + self.arrival(0) - entered}
        self.settle()

    def send(self, kind, turn):
        self.terminal.type(message := f"say{kind}{turn}")
        # A quicker Enter would be taken for part of a paste.
        self.terminal.watch(0.2)
        self.terminal.time_of(message)
        self.cpu_at_enter = self.cpu()
        return self.terminal.type("\r")

    def arrival(self, turn):
        while (request := json.loads(self._model.stdout.readline()))["turn"] != turn:
            self.figures["uncaused"] += request["turn"] is None
        return request["time"]

    def settle(self):
        """Until it uses less than a tenth of a core."""
        for _ in range(25):
            before = self.cpu()
            self.terminal.watch(0.2)
            if self.cpu() - before < 0.02:
                return

    def close(self):
        self._model.kill()
        self.figures["uncaused"] += sum(json.loads(line)["turn"] is None for line in self._model.stdout)

    def _total(self, measure):
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                total += measure(process) if process.pid != self._model.pid else 0
        return total


def hello(_):
    return {}


def burst(heat):
    """A program that never shows the end of the answer gets no wall time. Crush often stops drawing before it."""
    heat.send("burst", 1)
    is_whole = heat.terminal.watch(30, lambda: last_word(1) in heat.terminal.text)
    wall = heat.terminal.stamp - heat.arrival(1)
    heat.settle()
    times = {"burst_wall": wall, "burst_cpu": heat.cpu() - heat.cpu_at_enter} if is_whole else {}
    return times | {"memory": heat.megabytes()}


def paced(heat):
    """Five seconds of rest, and then a stream during which five keys a second are typed."""
    terminal, dice = heat.terminal, random.Random(0)
    terminal.watch(2)
    before = heat.cpu()
    terminal.watch(5)
    idle = (heat.cpu() - before) / 5 * 100
    line, typed, echoed = _PROBE + "".join(dice.choices("bcdfghjkmnpqrstvwx", k=60)), [], []

    def type_along():
        time.sleep(1.5)
        terminal.type(_PROBE)
        for key in line.removeprefix(_PROBE):
            time.sleep(dice.uniform(0.15, 0.25))
            typed.append(terminal.type(key))

    def is_over():
        while len(echoed) < len(typed) and line[: len(_PROBE) + len(echoed) + 1] in terminal.text:
            echoed.append(terminal.stamp)
        return last_word(1) in terminal.text and line in terminal.text

    heat.send("paced", 1)
    threading.Thread(target=type_along, daemon=True).start()
    assert terminal.watch(90, is_over), terminal.text
    delays = [(after - before) * 1000 for before, after in zip(typed, echoed, strict=True)]
    echo = quantiles(delays, n=20, method="inclusive")[-1]
    return {"idle": idle, "paced_cpu": heat.cpu() - heat.cpu_at_enter, "echo": echo}


def growth(heat):
    costs = []
    for turn in range(1, 51):
        heat.send("turn", turn)
        heat.terminal.time_of(last_word(turn))
        heat.settle()
        costs.append(heat.cpu() - heat.cpu_at_enter)
    return {"growth": median(costs[-5:]) / median(costs[:5])}


SCENARIOS = {scenario.__name__: scenario for scenario in (hello, burst, paced, growth)}


def main(name, scenario, peers):
    assert os.getpid() == 1, "Run `python -m tests.benchmarks.race`, which makes the namespaces."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # So that the thread which stamps the output does not wait for the one which draws it.
    sys.setswitchinterval(0.0005)
    heat = Heat(name, Path(peers))
    heat.open()
    figures = SCENARIOS[scenario](heat)
    heat.close()
    print(json.dumps(heat.figures | figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
