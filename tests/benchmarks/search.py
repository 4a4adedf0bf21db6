"""`python -m tests.benchmarks.search [FILES]`: the `search` tool beside ripgrep, on a generated repository.

The three contenders take turns, so that other load on the machine falls on them alike.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.search import search
from jchatmind_tui.workspace import listing
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import Workspace

ROUNDS = 5
FILES_IN_A_FOLDER = 20
WORDS = "user order price cache token index value result config stream buffer record client parse total item".split()  # noqa: SIM905
COMMENTS = {
    "English": ["Work out the total", "Check the input first", "Keep the result for later", "Read the settings"],
    "Chinese": ["计算订单的总价", "先检查用户的输入", "把结果保存起来以后再用", "读取配置文件"],
}
RARE_LINE = "def reconcile_ledger(batch):  # 核对账目 20481\n"
IGNORED = [
    *(f"*.{ending}" for ending in ("py[cod]", "so", "log", "egg", "egg-info/", "cover", "tmp", "swp", "bak", "o")),
    *(f"{name}/" for name in ("build", "dist", "htmlcov", "venv", "target", "coverage", ".tox", ".idea", "docs/_out")),
    *(".coverage.*", ".DS_Store", "/site", ".vscode/*", "!.vscode/settings.json", "*~", "npm-debug.log*"),
]
# A title, our arguments, and ripgrep's options for the same search.
CASES = [
    ("A rare word", {"pattern": "reconcile_ledger"}, []),
    ("No match", {"pattern": "no_such_name"}, []),
    ("`ignore_case`", {"pattern": "RECONCILE_Ledger", "ignore_case": True}, ["-i"]),
    ("Alternatives", {"pattern": r"def (reconcile|rebalance)_\w+\(|class Journal"}, []),
    ("Chinese", {"pattern": "核对账目"}, []),
    ("`context`", {"pattern": "reconcile_ledger", "context": 3}, ["-C3"]),
    ("`files`", {"pattern": "reconcile_ledger", "output": "files"}, ["-l"]),
    ("`count`", {"pattern": "reconcile_ledger", "output": "count"}, ["-c"]),
    ("`glob`", {"pattern": "reconcile_ledger", "glob": "*.py"}, ["-g*.py"]),
    ("Only common words", {"pattern": r"def \w+\(\w{5}\):"}, []),
    ("No fixed text", {"pattern": r"\d{5}"}, []),
]


def make_function(dice, comments):
    first, second, third = dice.sample(WORDS, 3)
    return (
        f"def {first}_{second}({third}, limit={dice.randrange(999)}):\n"
        f"    # {dice.choice(comments)}\n"
        f"    {first} = {third}.get_{second}(limit)\n"
        f"    return [{second} for {second} in {first} if {second}]\n\n\n"
    )


def make_repository(root, count, comments):
    """Files of about 3 KB, of which one in a thousand has the rare line."""
    dice = random.Random(0)
    functions = [make_function(dice, comments) for _ in range(2000)]
    (root / ".git").mkdir(parents=True)
    (root / ".gitignore").write_text("\n".join(IGNORED))
    for number in range(count):
        folder = root / f"package{number // 1000}/module{number // FILES_IN_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        text = "".join(dice.sample(functions, 20)) + (RARE_LINE if number % 1000 == 999 else "")
        (folder / f"{dice.choice(WORDS)}_{number}.py").write_text(text)


def time_ours(root, arguments, programs):
    """The seconds and the lines of a search that finds its programs in the folder `programs`."""
    # Every search is timed as the first, which has no remembered answers of the ignore rules.
    listing._compile_rules.cache_clear()
    with patch.dict(os.environ, PATH=programs):
        began = time.perf_counter()
        output = search(Workspace(Boundary(root)), ToolLimits(), **arguments)
        seconds = time.perf_counter() - began
    return seconds, [line for line in output.text.splitlines() if not line.startswith(("[", "No matches."))]


def time_ripgrep(root, pattern, options):
    began = time.perf_counter()
    result = subprocess.run(["rg", "--no-config", "-n", *options, pattern, "."], cwd=root, capture_output=True)
    return time.perf_counter() - began, result.stdout.splitlines()


def measure(root, arguments, options):
    """The median seconds of ripgrep, of `search` with it, and of `search` without it."""
    rounds = []
    for _ in range(ROUNDS):
        theirs, expected = time_ripgrep(root, arguments["pattern"], options)
        helped, helped_lines = time_ours(root, arguments, os.path.dirname(shutil.which("rg")))
        alone, alone_lines = time_ours(root, arguments, str(root.parent))
        assert helped_lines == alone_lines and len(alone_lines) == len(expected), arguments
        rounds.append((theirs, helped, alone))
    return map(median, zip(*rounds, strict=True))


def cell(seconds, theirs, aim):
    text = f"{seconds * 1000:,.0f} ms, {seconds / theirs:.2f}×"
    return text if seconds <= aim * theirs else f"**{text}**"


def main(count="50000"):
    if not shutil.which("rg"):
        sys.exit("This benchmark compares with ripgrep. Install it first.")
    print("| Comments | Search | ripgrep | Ours, with it | Ours, without it |\n| --- | --- | --- | --- | --- |")
    for language, comments in COMMENTS.items():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "project").resolve()
            make_repository(root, int(count), comments)
            for title, arguments, options in CASES:
                theirs, helped, alone = measure(root, arguments, options)
                cells = f"{theirs * 1000:,.0f} ms | {cell(helped, theirs, 1.5)} | {cell(alone, theirs, 4)}"
                print(f"| {language} | {title} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
