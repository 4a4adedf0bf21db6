"""Whatever undo cannot take back is named, wherever the change is reported."""

import json
import os
import random
import subprocess

import pytest

from jchatmind_tui.changes.timeline import Timeline
from jchatmind_tui.changes.undo import plan_next
from jchatmind_tui.core.events import FilesChanged, Loss
from jchatmind_tui.core.proposals import digest_of
from tests.support.script import calls, says
from tests.support.terminal import COMMAND
from tests.support.undo import carry_out, tree, undo

SCRIPT = "echo > big.csv; rm dev.db; echo z > a.py"


@pytest.fixture
def shop(put):
    put(".gitignore", "dev.db\n.env\nout/\n"), put("big.csv", b"1,2\n" * 1_350_000), put("dev.db"), put("a.py")


@pytest.fixture
def cli(server, project):
    def run(*arguments):
        model = ["-m", "scripted", "--base-url", server.url, "--mode", "auto"] if "-p" in arguments else []
        command = [*COMMAND, *arguments, *model]
        return subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    return run


def losses(assistant):
    return [loss for event in assistant.events(FilesChanged) for loss in event.beyond_undo]


def test_stderr_json_export_the_preview_and_undo_name_it(shop, cli, server, project):
    server.will(calls("execute_command", command=SCRIPT, unconfined=True), says("Done."))

    run = cli("-p", "Go", "--output-format", "json", "--allow", f"unconfined:{SCRIPT}")
    result = json.loads(run.stdout)
    export, preview = cli("export", result["session_id"]), cli("undo", "--dry-run")

    assert (result["changed_files"], result["beyond_undo"]) == (["a.py"], ["big.csv", "dev.db"])
    assert preview.stdout == "Would restore a.py\n" and (project / "a.py").read_text() == "z\n"
    for text in (run.stderr, export.stdout, preview.stderr, cli("undo").stderr):
        assert "Changed big.csv, beyond undo: it is too large" in text
        assert "Deleted dev.db, beyond undo: it is ignored" in text
    assert "big.csv" in server.requests[-1].last and "dev.db" in server.requests[-1].last


@pytest.mark.parametrize(
    ("existing", "script", "expected"),
    [
        ("api/.env api/a.py", "mv api backend", {"api/.env": "deleted", "backend/.env": "created"}),
        ("dev.db", "echo more >> dev.db", {"dev.db": "edited"}),
        ("out/deep/a", "echo more >> out/deep/a", {"out/deep/a": "edited"}),
        ("", "mkdir out; for n in $(seq 50); do echo > out/$n; done", {"out/": "created"}),
        ("node_modules/x/index.js", "rm -r node_modules", {"node_modules/": "deleted"}),
        (".venv/lib/python3/site/a.py", "echo > .venv/lib/python3/site/b.py", {".venv/": "edited"}),
        ("site.pem", "rm site.pem", {"site.pem": "deleted"}),
        ("", "git init -q", {".git/": "created"}),
        ("", "mkdir __pycache__; echo > __pycache__/a.pyc; cat dev.db", {}),
    ],
)
async def test_each_kind_of_change_that_is_not_kept_is_named(start, put, existing, script, expected):
    for name in existing.split():
        put(name)
    put(".gitignore", "dev.db\n.env\nout/\n")
    assistant = start()

    result = await assistant.use("execute_command", command=script, unconfined=True)

    assert {loss.name: loss.kind for loss in losses(assistant)} == expected
    assert all(name in result.output for name in expected)


async def test_git_is_named_after_a_commit_and_not_after_a_look(start, project, put):
    put("a.py")
    subprocess.run("git init -q && git add .", shell=True, cwd=project, check=True)
    assistant = start()

    await assistant.use("execute_command", command="touch a.py; git status; git diff", unconfined=True)
    assert losses(assistant) == []

    await assistant.use("execute_command", command="git -c user.name=A -c user.email=a@b commit -qm 1", unconfined=True)
    assert losses(assistant) == [Loss(".git/", "git", "edited")]


async def test_a_small_file_that_grows_past_the_limit_is_still_restored(start, put):
    file, assistant = put("a.py"), start()

    await assistant.use("execute_command", command="head -c 5000000 /dev/zero > a.py")

    assert undo(assistant) == (["a.py"], {}) and file.read_text() == "x = 1\n"


async def test_in_a_huge_project_the_top_is_covered_and_the_rest_is_named(no_layer, start, put, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.changes.scan.MAX_FILES", 5)
    for number in range(5):
        put(f"src/{number}.py")
    os.utime(put("vendor/deep/only.txt", "precious"), (1, 1))
    assistant = start()

    await assistant.use("execute_command", command="rm src/1.py; mv vendor/deep/only.txt .")

    assert losses(assistant) == [Loss("only.txt", "moved_in", "created"), Loss("vendor/", "unwatched", "unknown")]
    assert undo(assistant) == (["src/1.py"], {})


NAMES = ["a.py", "src/b.py", "src/c.txt", "photo.jpg", "big.csv", "dev.db", "out/x", "src/.env"]


async def act_at_random(assistant, project, chance, number):
    name, other = chance.sample(NAMES, 2)
    exists, size = (project / name).is_file(), chance.choice([10, 3000, 7000, 12_000])
    if chance.random() < 0.3 and name != "src/.env":
        tool, arguments = ("delete_file", {}) if exists else ("write_file", {"content": f"{number}\n" * size})
        await assistant.use(tool, file_path=name, **arguments)
        return
    (project.parent / "noise").write_bytes(chance.randbytes(size))
    scripts = [f"echo {number} >> {name}", f"rm {name}", f"mv {name} {other}", f"chmod +x {name}", "rm -r src out"]
    scripts += [f"cp ../noise {name}"] * 3
    script = "; ".join(["mkdir -p src out", *chance.sample(scripts, 2)])
    await assistant.use("execute_command", command=script, unconfined=chance.random() < 0.7)


def files_in(project):
    return {name: state for name, state in tree(project).items() if state[0] is not False}


@pytest.mark.seeds(quick=8, long=100)
async def test_after_each_undo_and_redo_every_file_is_as_it_was_or_was_named(start, project, put, monkeypatch, seed):
    monkeypatch.setattr("jchatmind_tui.store.contents.MAX_BYTES", 24_000)
    monkeypatch.setattr("jchatmind_tui.changes.snapshot.MAX_FILE_BYTES", 8000)
    chance, assistant = random.Random(seed), start()
    put(".gitignore", "dev.db\nout/\n")
    for name in NAMES:
        put(name, chance.randbytes(9000 if name == "big.csv" else 2500))
    # By the id of each record: what each file that it changed was before it.
    earlier, restored_count = {}, 0

    for number in range(30):
        before, known = files_in(project), len(assistant.log.entries)
        move = chance.choice(["act", "act", "act", "undo", "undo", "redo"])
        timeline = Timeline(assistant.log.entries)
        candidates = timeline.turns if move == "undo" else timeline.undos
        if move == "act":
            await act_at_random(assistant, project, chance, number)
        elif restoration := plan_next(project, candidates, move, assistant.log.contents):
            previewed = {*restoration.left, *(loss.name for loss in restoration.beyond_undo)}
            restored_count += len(carry_out(restoration, assistant))
            now = files_in(project)
            for record in restoration.records:
                retried = {change.name for change in record.event.files}
                for name, state in earlier[record.id].items():
                    is_named = name in previewed or name.startswith(tuple(n for n in previewed if n.endswith("/")))
                    assert now.get(name) == state or is_named or (record.tries and name not in retried), name
            assert {name for name in now | before if now.get(name) != before.get(name)} == {
                change.name for change in restoration.changes
            }
        after = files_in(project)
        changed = {name: before.get(name) for name in before | after if before.get(name) != after.get(name)}
        records = [entry.id for entry in assistant.log.entries[known:] if isinstance(entry.event, FilesChanged)]
        assert records or not changed
        earlier |= dict.fromkeys(records, changed)

    assert restored_count


async def test_a_file_that_a_rule_denies_is_not_copied_into_the_store(no_layer, start, put):
    put("a.py", "ordinary")
    put("data/patients.csv", "private")
    assistant = start(deny=("read:data/",))

    await assistant.use("execute_command", command="touch b.py")

    assert assistant.log.contents.missing([digest_of(b"ordinary"), digest_of(b"private")]) == {digest_of(b"private")}
