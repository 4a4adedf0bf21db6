import os

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.config.settings import save_user_settings
from jchatmind_tui.core.proposals import Answer, Command
from jchatmind_tui.core.rules import covers_command, covers_write, rules_for_command
from tests.support.assistant import reject


@pytest.mark.parametrize("text", ["pytest", "pytest -q tests/*.py", "pytest -k 'a; b' 2>&1", 'pytest -k "a or b"'])
def test_a_prefix_covers_plain_arguments(text):
    assert covers_command("pytest *", Command(text, 1))


@pytest.mark.parametrize(
    "text",
    [
        *("pytest; rm x", "pytest && rm x", "pytest | sh", "pytest & rm x", "pytest\nrm x", "pytest > x"),
        *("pytest $(rm x)", "pytest `rm x`", 'pytest "$(rm x)"', "pytest <(rm x)", "pytest \\'; rm x #'", "pytest 'a"),
        *('pytest "\'" ; rm x "\'"', "pytest #'\nrm x #'", "pytest2", "PATH=. pytest", "./pytest", "pytest $'a'"),
    ],
)
def test_a_prefix_covers_nothing_more(text):
    assert not covers_command("pytest *", Command(text, 1))


@pytest.mark.parametrize(
    ("rule", "name", "covered"),
    [
        ("write:src/", "src/a/b.py", True),
        ("write:src/", "src-old/b.py", False),
        ("write:app/[id].ts", "app/[id].ts", True),
        ("write:app/[id].ts", "app/i.ts", False),
        ("write:*.md", "docs/a.md", True),
        ("write:*.md", "/added/a.md", False),
        ("*", "a.py", False),
    ],
)
def test_a_write_rule_covers_its_file_folder_or_pattern(rule, name, covered):
    assert covers_write(rule, name) is covered


def test_the_rules_on_offer_cover_the_command_that_they_came_from():
    command = Command("git commit -m 'x y'", 1, unconfined=True)
    offered = rules_for_command(command)

    assert offered == ["unconfined:git commit -m 'x y'", "unconfined:git commit *", "unconfined:git *"]
    assert all(covers_command(rule, command) for rule in offered)


@pytest.mark.parametrize(
    ("mode", "allow", "unconfined", "asked", "ran"),
    [
        ("ask", (), False, True, False),
        ("edit", (), False, True, False),
        ("auto", (), False, False, True),
        ("plan", ("touch *",), False, False, False),
        ("ask", ("touch *",), False, False, True),
        ("auto", ("touch *",), True, True, False),
        ("ask", ("unconfined:touch *",), True, False, True),
    ],
)
async def test_what_runs_unasked(sandboxed, start, project, mode, allow, unconfined, asked, ran):
    assistant = start(reject(), mode=mode, allow=allow)
    await assistant.use("execute_command", command="touch ran", unconfined=unconfined)

    assert (bool(assistant.questions), (project / "ran").exists()) == (asked, ran)


async def test_with_no_sandbox_every_command_is_asked_about_in_plain_words(no_sandbox, start):
    assistant = start(reject(), mode="auto")
    await assistant.use("execute_command", command="true")

    assert assistant.questions[0].proposal.unconfined and "No sandbox works" in assistant.questions[0].warning


async def test_a_rule_given_with_an_answer_holds_in_this_project_after_a_restart_until_removed(start, project):
    async def always(_question):
        return Answer("approved", rule="write:docs/")

    await start(always).use("write_file", file_path="docs/a.md", content="a")
    later = start(reject())

    assert (await later.use("write_file", file_path="docs/b.md", content="b")).outcome == "ok"
    assert (await later.use("write_file", file_path="docs/.env", content="b")).outcome == "denied"
    assert Permissions(project.parent).saved == []
    later.runtime.policy.permissions.remove("write:docs/")
    assert (await later.use("write_file", file_path="docs/c.md", content="c")).outcome == "denied"


@pytest.mark.parametrize(("kept", "asked"), [(3, True), (15, False)])
async def test_a_rewrite_that_drops_most_of_a_file_is_asked_about_in_every_mode(start, project, kept, asked):
    lines = [f"line {n}\n" for n in range(20)]
    (project / "a.txt").write_text("".join(lines))
    assistant = start(reject(), mode="auto", allow=("write:*",))
    await assistant.use("read_file", file_path="a.txt")
    await assistant.use("write_file", file_path="a.txt", content="".join(lines[:kept]))

    assert [question.warning for question in assistant.questions] == ["This drops most of a.txt."] * asked


def test_only_the_user_grants_rules_and_sandbox_access(project):
    (project / ".jchatmind").mkdir()
    (project / ".jchatmind/config.toml").write_text('allow = ["rm *"]\nsandbox_read = ["~"]\ncheck_command = "make"')
    mine = {str(project): {"sandbox_network": True, "allow": ["make *"]}, "/elsewhere": {"sandbox_write": ["/x"]}}
    save_user_settings({"allow": ["ls *"], "projects": mine})

    found = Launch(project, {"allow": ["pytest *"]}, os.environ, trust=True).settings()

    assert set(found.allow) == {"ls *", "make *", "pytest *"} and found.check_command == "make"
    assert (found.sandbox_network, found.sandbox_read, found.sandbox_write) == (True, (), ())
