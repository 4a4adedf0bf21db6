"""Proposed changes, their checks, and what commands and hooks change, in an editor."""

import json

import pytest
from acp import schema

from tests.acp.shown import diffs_in, text_in
from tests.knowledge.test_instructions import save
from tests.support.language_servers import install_fake
from tests.support.script import calls, says
from tests.tools.test_notebooks import SALES, saved

COMMAND = "echo ran; echo new > a.txt; echo 2 > b.txt; rm c.txt; mkdir node_modules; touch node_modules/x"
DIFFS = {"a.txt": (None, "new\n"), "b.txt": ("1\n", "2\n"), "c.txt": ("1\n", "")}


@pytest.fixture
def settings(home):
    return lambda text: save(home / "config/jchatmind/config.toml", text)


@pytest.fixture
def hook(home):
    def hook(event, command):
        hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
        save(home / ".claude/settings.json", json.dumps({"hooks": hooks}))

    return hook


@pytest.mark.parametrize("picks", ["allow_once", "reject_once"])
async def test_a_previewed_commands_changes_land_only_on_a_yes(layered, editor, server, project, put, picks):
    put("b.txt", "1\n")
    put("c.txt", "1\n")
    server.will(calls("execute_command", command=COMMAND), says("Done."))
    async with editor(picks, flags=["--mode", "preview"]) as user:
        await user.says("Go")

    [question] = user.asked
    assert diffs_in(question) == DIFFS
    assert all(part in text_in(question) for part in ("\nran", "node_modules/: 1 file added", "Deletes c.txt"))
    assert "ran" in text_in(user.row("execute_command"))
    on_disk = {path.name: path.is_file() and path.read_text() for path in project.iterdir()}
    if picks == "allow_once":
        assert on_disk == {"a.txt": "new\n", "b.txt": "2\n", "node_modules": False}
        assert diffs_in(user.row("A command changed")) == DIFFS
    else:
        assert on_disk == {"b.txt": "1\n", "c.txt": "1\n"}


async def test_new_errors_and_a_failed_check_are_shown_and_can_be_sent_back(layered, editor, server, project, settings):
    install_fake(project)
    settings('check_command = "cat a.txt; exit 1"\n[language_servers.fake]\nextensions = ["txt"]')
    server.will(calls("write_file", file_path="a.txt", content="BAD\n"), says("I see."))
    async with editor("fix") as user:
        user.before_answering = lambda: all(
            part in text_in(user.row("write_file")) for part in ("1 new error", "Check failed")
        )
        await user.says("Go")

    assert "cat a.txt; exit 1" in text_in(user.asked[0]) and diffs_in(user.asked[0]) == {"a.txt": (None, "BAD\n")}
    assert "a.txt:1: BAD is wrong" in server.requests[-1].last and "fails:]\nBAD" in server.requests[-1].last
    assert not (project / "a.txt").exists()


async def test_a_slow_check_does_not_hold_up_the_question(layered, editor, server, project, settings):
    settings('check_command = "sleep 600"')
    server.will(calls("write_file", file_path="a.txt", content="1\n"), says("I see."))
    async with editor("fix") as user:
        await user.says("Go")

    assert "Check running" in text_in(user.asked[0]) and "Fix these" not in server.requests[-1].last


async def test_errors_in_a_write_that_needs_no_approval_are_told(sandboxed, editor, server, project, settings):
    install_fake(project)
    settings('mode = "edit"\n[language_servers.fake]\nextensions = ["txt"]')
    server.will(calls("write_file", file_path="a.txt", content="BAD\n"), says("Done."))
    async with editor() as user:
        await user.says("Go")

    assert "1 new error\na.txt:1: BAD is wrong" in user.text()


async def test_a_notebooks_diff_is_the_text_of_its_cells(editor, server, put):
    put("sales.ipynb", saved(SALES))
    server.will(calls("edit_file", file_path="sales.ipynb", old_string="1 + 2", new_string="1 + 3"), says("Done."))
    async with editor() as user:
        await user.says("Go")

    old, new = diffs_in(user.asked[0])["sales.ipynb"]
    assert "\ntotal = 1 + 2\n" in old and "cell_type" not in old and new == old.replace("1 + 2", "1 + 3")


async def test_an_ask_rule_asks_in_auto_mode_and_says_why(editor, server, put):
    put("notes.md", "Private.")
    put(".claude/settings.json", json.dumps({"permissions": {"ask": ["Read(notes.md)"]}}))
    server.will(calls("read_file", file_path="notes.md"), says("No."))
    async with editor("reject_once", flags=["--mode", "auto"]) as user:
        await user.says("Go")

    [question] = user.asked
    assert "`Read(notes.md)` asks about this" in text_in(question)
    assert "Private." not in server.requests[-1].raw.decode()


async def test_what_a_hook_changes_is_shown_as_a_diff_also_on_load(editor, server, hook):
    hook("PostToolUse", "echo formatted > a.txt")
    server.will(calls("write_file", file_path="a.txt", content="raw\n"), says("Done."))
    async with editor() as first:
        await first.says("Go")
    async with editor(load=first.session_id) as second:
        for seen in (first, second):
            assert diffs_in(seen.row("write_file")) == {"a.txt": (None, "raw\n")}
            assert diffs_in(seen.row("A hook changed")) == {"a.txt": ("raw\n", "formatted\n")}
            assert len(seen.of(schema.ToolCallStart)) == 2


@pytest.mark.parametrize(("status", "summary"), [(1, "exit 1"), (2, "blocked")])
async def test_a_hook_that_fails_or_blocks_is_shown_with_its_output(editor, server, calc, hook, status, summary):
    hook("PreToolUse", f"echo Not today >&2; exit {status}")
    server.will(calls("read_file", file_path="calc.py"), says("Done."))
    async with editor() as user:
        assert await user.says("Go") == "end_turn"

    row = user.row("Hook for PreToolUse")
    assert row.status == "failed" and f"{summary}\nNot today" in text_in(row)


async def test_a_message_that_a_hook_drops_is_a_refusal(editor, server, hook):
    hook("UserPromptSubmit", "echo No passwords >&2; exit 2")
    async with editor() as user:
        assert await user.says("Go") == "refusal"

    assert "No passwords" in user.text() and not server.requests


async def test_a_turn_that_a_hook_stops_later_stays_in_the_conversation(editor, server, calc, hook):
    hook("PostToolUse", """echo '{"continue": false}'""")
    server.will(calls("read_file", file_path="calc.py"))
    async with editor() as user:
        assert await user.says("Go") == "end_turn"

    assert "Stopped by a hook" in user.text()
