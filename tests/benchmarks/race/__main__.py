"""`python -m tests.benchmarks.race FOLDER` installs the peers there, races them, and prints the table.

It needs Linux, `unshare`, `setsid`, `ip`, git, npm and micromamba.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from tests.benchmarks.race.contestants import PACKAGES, US, install
from tests.benchmarks.race.heats import SCENARIOS

# A title, a format, the peer whose figure ours is divided by, and the most that the result may be.
MEASURES = {
    "launch": ("Launch to prompt", "{:.2f} s", "pi", 0.4),
    "first_request": ("Launch plus first Enter to request", "{:.2f} s", "pi", 0.5),
    "paced_cpu": ("CPU of a paced stream", "{:.2f} s", "codex", 0.4),
    "echo": ("Key echo while streaming, p95", "{:.0f} ms", "pi", 0.6),
    "burst_wall": ("59 KB burst, wall time", "{:.2f} s", "pi", 0.35),
    "burst_cpu": ("59 KB burst, CPU", "{:.2f} s", "pi", 0.5),
    "memory": ("Memory after the burst", "{:.0f} MB", "crush", 0.75),
    "idle": ("Idle CPU", "{:.2f}%", None, 0.3),
    "growth": ("CPU per turn, 46–50 against 1–5", "{:.2f}×", None, 1.2),
    "uncaused": ("Requests that the user did not cause", "{:g}", None, 0),
}
# No target compares us with these.
_LEFT_OUT = {US: (), "pi": ("growth",), "codex": ("growth",), "crush": ("growth", "paced")}
_ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def heat(name, scenario, folder):
    command = [*_ISOLATED, sys.executable, "-m", "tests.benchmarks.race.heats", name, scenario, folder]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def table(samples, names):
    yield ["Measure", *names, "Target", "Result"]
    yield ["---"] * (len(names) + 3)
    for measure, (title, form, peer, most) in MEASURES.items():
        middle = max if measure == "uncaused" else median
        figures = {name: middle(samples[name, measure]) for name in names if samples[name, measure]}
        if figures:
            cells = [title, *(form.format(figures[name]) if name in figures else "" for name in names)]
            yield [*cells, f"{most}× {peer}" if peer else form.format(most), _verdict(figures, peer, most)]


def _verdict(figures, peer, most):
    if US not in figures or (peer and peer not in figures):
        return ""
    result = figures[US] / figures[peer] if peer else figures[US]
    return f"{result:.2f}×, " * bool(peer) + ("met" if result <= most else "**missed**")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("-n", "--rounds", default=3)
@click.option("-p", "--program", "names", multiple=True, type=click.Choice([US, *PACKAGES]), default=[US, *PACKAGES])
@click.option("-s", "--scenario", "scenarios", multiple=True, type=click.Choice(SCENARIOS), default=[*SCENARIOS])
def main(folder, rounds, names, scenarios):
    samples = defaultdict(list)
    for name in names:
        install(name, folder)
        # Not counted: it fills the caches.
        heat(name, "hello", folder)
    heats = [(scenario, name) for scenario in scenarios for name in names if scenario not in _LEFT_OUT[name]]
    for scenario, name in heats * rounds:
        figures = heat(name, scenario, folder)
        click.echo(f"{name} {scenario}: " + ", ".join(f"{key} {value:.3g}" for key, value in figures.items()), err=True)
        for measure, figure in figures.items():
            samples[name, measure].append(figure)
    for row in table(samples, names):
        click.echo(f"| {' | '.join(row)} |")


main()
