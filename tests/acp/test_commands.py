"""Slash commands in an editor."""

import asyncio
import sys

import pytest
from acp import RequestError, schema

from tests.acp.shown import diffs_in, text_in
from tests.support.assistant import until
from tests.support.script import calls, says
from tests.tools.mcp.library_server import library

FIX = calls("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")
REVIEW = "---\ndescription: Review a file\nargument-hint: [file]\n---\nLook hard at $ARGUMENTS."


async def test_commands_are_listed_after_the_session_is_known_and_again_on_load(editor, server, put):
    put(".claude/commands/review.md", REVIEW)
    server.will(says("Fine."))
    async with editor() as first:
        await until(lambda: first.commands)
        await first.says("/review calc.py")
    async with editor(load=first.session_id) as second:
        await until(lambda: second.commands)

    assert "Look hard at calc.py." in server.requests[0].raw.decode()
    about_session = [message for message in first.wire if first.session_id in str(message)]
    assert "result" in about_session[0] and len(first.of(schema.AvailableCommandsUpdate)) == 1
    for seen in (first, second):
        assert seen.commands.keys() >= {"compact", "undo", "redo", "revert", "jobs"}
        review = seen.commands["review"]
        assert (review.description, review.input.root.hint) == ("Review a file", "[file]")


async def test_a_slow_servers_prompts_are_listed_when_it_is_ready(editor, server, put):
    held_back = ["-c", 'until [ -e go ]; do sleep 0.05; done; exec "$@"', "sh", sys.executable, *library()["args"]]
    server.will(says("Reviewed."))
    async with editor(mcp_servers=[schema.McpServerStdio(name="lib", command="sh", args=held_back, env=[])]) as user:
        await until(lambda: user.commands)
        put("go")
        await until(lambda: "mcp__lib__review" in user.commands)
        with pytest.raises(RequestError, match="This prompt needs number"):
            await user.says("/mcp__lib__review")
        await user.says("/mcp__lib__review 7")

    assert user.commands["mcp__lib__review"].input.root.hint == "<number> [focus]"
    assert "Do the review with" in server.requests[0].raw.decode()


async def test_a_users_command_with_one_of_our_names_gets_a_prefix(editor, server, put):
    put(".claude/commands/undo.md", "Explain how to undo a commit.")
    server.will(says("So."))
    async with editor() as user:
        await user.says("/undo")
        await user.says("/skill:undo")

    assert {"undo", "skill:undo"} <= user.commands.keys() and "nothing to take back" in user.text()
    assert "Explain how to undo a commit." in server.requests[0].raw.decode()


async def test_compact_returns_when_the_summary_is_in_place_and_lists_new_commands(editor, server, put):
    server.will(says("An answer. " * 200), says("The summary."), says("Yes."))
    async with editor() as user:
        await user.says("/compact")
        assert "nothing to compact" in user.text()
        await user.says("Hi")
        put(".claude/commands/review.md", REVIEW)
        assert await user.says("/compact the tests") == "end_turn"
        assert "Summarised old turns" in user.text() and "review" in user.commands
        await user.says("More?")

    assert "the tests" in server.requests[1].last and "An answer." not in server.requests[2].raw.decode()


async def test_undo_and_redo_show_their_diff_and_need_a_yes(editor, server, calc):
    wrong = calc.read_text()
    right = wrong.replace("-", "+")
    server.will(FIX, says("Done."))
    async with editor() as user:
        await user.says("Fix it")
        for picks, command, expected in [
            ("reject_once", "/undo", right),
            ("allow_once", "/undo", wrong),
            ("allow_once", "/redo", right),
        ]:
            user.picks = picks
            await user.says(command)
            assert calc.read_text() == expected

    assert [diffs_in(question)["calc.py"] for question in user.asked[2:]] == [(right, wrong), (wrong, right)]
    assert user.text().count("Restored calc.py") == 2 and len(server.requests) == 2


async def test_undo_leaves_a_file_that_was_edited_since_and_can_be_cancelled(editor, server, calc):
    server.will(FIX, says("Done."))
    async with editor(flags=["--mode", "edit"], picks="nothing") as user:
        await user.says("Fix it")
        calc.write_text("mine\n")
        undoing = asyncio.create_task(user.says("/undo"))
        await until(lambda: user.asked)
        await user.agent.cancel(session_id=user.session_id)
        assert await undoing == "cancelled"

    assert "calc.py stays as it is" in text_in(user.asked[0]) and user.row("Undo").status == "failed"
    assert calc.read_text() == "mine\n"


async def test_revert_takes_back_only_the_last_command(editor, server, project):
    server.will(*(calls("execute_command", command=f"echo 1 > {name}") for name in "ab"), says("Done."))
    async with editor() as user:
        await user.says("Go")
        await user.says("/revert")

    assert (project / "a").exists() and not (project / "b").exists() and "Deletes b" in text_in(user.asked[-1])
