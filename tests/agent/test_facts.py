"""The facts with which a turn ends."""

import pytest

from jchatmind_tui.agent.facts import facts_of
from jchatmind_tui.core.check_commands import hides_its_status, runs_a_check
from jchatmind_tui.core.proposals import Answer
from tests.support.actions import deleting, editing, in_turn, moving, writing
from tests.support.script import call

TEST = "def test_a():\n    assert f('a') == 1\n"
DOCTEST = 'def double(x):\n    """\n    >>> double(5)\n    10\n    """\n    return x * 2\n'


def running(command):
    return call("execute_command", command=command)


@pytest.fixture
def facts(start, sandboxed):
    async def facts(*calls, **settings):
        assistant = start(mode="auto", **settings)
        await in_turn(assistant, *calls)
        return {fact.label: fact for fact in facts_of(assistant.log.current_turn())}

    return facts


async def test_files_are_listed_by_what_became_of_them_in_the_end(facts, put):
    put("old")
    put("kept")

    found = await facts(
        writing("new"), editing("new", "2", "3"), editing("kept"), deleting("old"), writing("t"), deleting("t")
    )

    assert [found[label].subject for label in ("Edited", "Created", "Deleted")] == ["kept", "new", "old"]
    assert found["Last check"].remark == "none was run"


async def test_a_change_after_the_last_check_is_named_and_the_check_no_longer_counts_as_good(facts):
    found = await facts(writing("a"), running("true || pytest"), writing("b"), running("ls"))

    assert (found["Last check"].tone, found["Last check"].subject) == ("plain", "true || pytest")
    assert found["Changed after it"].subject == "b"


async def test_the_check_command_is_the_last_check_whatever_its_words(facts):
    found = await facts(writing("a"), check_command="ls a | wc")

    assert (found["Last check"].tone, found["Last check"].remark) == ("good", "exit 0; no change since")


async def test_a_check_whose_status_is_hidden_does_not_count_as_good(facts):
    found = await facts(writing("a"), running("go test ./none 2>&1 | tail -1"))

    assert found["Last check"].tone == "warning"


@pytest.mark.parametrize(("command", "changed"), [("pytest && echo > a", "a"), ("echo > a && pytest", None)])
async def test_what_a_command_writes_after_its_own_check_was_not_checked(facts, put, command, changed):
    put(".venv/pyvenv.cfg")
    put(".venv/bin/pytest", "").chmod(0o755)

    fact = (await facts(running(command.replace("pytest", ".venv/bin/pytest")))).get("Changed after it")

    assert (fact and fact.subject) == changed


async def test_a_check_on_changes_that_landed_only_in_part_does_not_count_as_good(start, layered):
    async def keep_the_first(question):
        return Answer("approved", files=question.proposal.files[:1], account="Only a.")

    assistant = start(keep_the_first, mode="preview")
    await in_turn(assistant, running("touch a b; true || pytest"))

    assert [fact.tone for fact in facts_of(assistant.log.current_turn()) if fact.label == "Last check"] == ["warning"]


async def test_what_cannot_be_undone_is_named(facts):
    found = await facts(running("mkdir node_modules; touch node_modules/a"))

    assert found["Beyond undo"].subject == "node_modules/"


@pytest.mark.parametrize(
    ("calls", "quoted"),
    [
        ([editing("test_a.py", "== 1", "")], ["-assert f('a') == 1", "+assert f('a')"]),
        ([editing("test_a.py", "    assert", "    pass  \n    # assert")], ["-assert f('a') == 1"]),
        ([editing("test_a.py", "def", "@pytest.mark.skip\ndef")], ["+@pytest.mark.skip"]),
        ([deleting("test_a.py")], ["-assert f('a') == 1"]),
        ([running("sed -i 's/f(.*/True/' test_a.py")], ["-assert f('a') == 1", "+assert True"]),
        (
            [writing("b.test.ts", "expect(f()).toBe(1)\n"), editing("b.test.ts", "f()", "1")],
            ["-expect(f()).toBe(1)", "+expect(1).toBe(1)"],
        ),
        ([editing("test_a.py", "== 1\n", "== 1\n    assert g()\n")], None),
        ([editing("test_a.py", "'a'", '"a"')], None),
        ([editing("test_a.py", "def", "rows = User.objects.only('id').skip(1)\ndef")], None),
        ([editing("test_a.py", "== 1", "== 2"), editing("test_a.py", "== 2", "== 1")], None),
        ([moving("test_a.py", "tests/test_b.py")], None),
        ([editing("code.py", "assert", "return")], None),
        ([writing("d.py", DOCTEST), editing("d.py", "10", "7")], ["->>> double(5) 10", "+>>> double(5) 7"]),
        ([writing("d.py", DOCTEST), editing("d.py", "x * 2", "x + x")], None),
        ([writing("d.py", DOCTEST), editing("d.py", "10\n", "10\n    >>> double(0)\n    0\n")], None),
    ],
)
async def test_a_test_that_may_demand_less_is_quoted_and_no_other_change_is(facts, put, calls, quoted):
    put("test_a.py", TEST)
    put("code.py", TEST)

    fact = (await facts(*calls)).get("Test changed")

    assert (fact and fact.quoted) == quoted


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q",
        "cd web && npm test",
        "python -m unittest",
        "uv run mypy .",
        "npm run test:unit",
        "cargo test",
        "./gradlew check",
    ],
)
def test_these_commands_are_checks(command):
    assert runs_a_check(command) and not hides_its_status(command)


@pytest.mark.parametrize(
    "command",
    ["pip install pytest", "npm i -D vitest", "grep pytest a", "echo npm test", "cargo run", "pytest --version"],
)
def test_these_commands_are_no_checks(command):
    assert not runs_a_check(command)


@pytest.mark.parametrize(
    ("command", "hides"),
    [
        *(
            (text, True)
            for text in ("pytest; ruff check .", "pytest | tail && ruff check", "pytest &", "pytest || true")
        ),
        ("set -o pipefail; pytest | tail; echo done", True),
        *(
            (text, False)
            for text in ('go test -run "A|B"', "pytest \\\n -q", "(cd a; pytest) 2>&1", "pytest && echo ok")
        ),
        *((text, False) for text in ("set -o pipefail; pytest 2>&1 | tail", "set -eu; pytest; mypy", "pytest # all")),
    ],
)
def test_a_status_is_hidden_if_the_command_can_succeed_while_a_check_fails(command, hides):
    assert hides_its_status(command) == hides
