"""Asking an editor's user to trust the project's settings."""

import asyncio
import json

import pytest
from acp import RequestError, schema

from tests.acp.shown import text_in
from tests.support.assistant import until
from tests.support.script import says


@pytest.fixture(autouse=True)
def own_settings(put):
    put(".jchatmind/config.toml", 'mode = "edit"')
    hooks = {"SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": "touch ran"}]}]}
    put(".claude/settings.json", json.dumps({"hooks": hooks}))


async def test_a_yes_holds_for_that_message_and_is_remembered(editor, server, project):
    server.will(says("One."), says("Two."))
    async with editor("allow_always") as first:
        await first.says("Hi")
    async with editor() as second:
        await second.says("Hi")

    [question] = first.asked
    assert "Write files without asking you" in text_in(question) and "touch ran" in text_in(question)
    assert (project / "ran").exists() and first.text() == "One."
    assert [update.current_mode_id for update in first.of(schema.CurrentModeUpdate)] == ["edit"]
    assert not second.asked and second.opened.modes.current_mode_id == "edit"


async def test_a_no_is_asked_for_once_and_runs_nothing(editor, server, project):
    server.will(says("One."), says("Two."))
    async with editor("reject_once") as user:
        await user.says("Hi")
        await user.says("Hi")

    assert len(user.asked) == 1 and not (project / "ran").exists() and "Ignored this folder's" in user.text()


async def test_a_cancelled_question_sends_nothing_and_comes_again(editor, server):
    server.will(says("One."))
    async with editor("nothing") as user:
        turn = asyncio.create_task(user.says("First"))
        await until(lambda: user.asked)
        await user.agent.cancel(session_id=user.session_id)
        assert await turn == "cancelled"
        user.picks = "allow_always"
        await user.says("Second")

    assert len(user.asked) == 2 and "First" not in server.requests[0].raw.decode()


async def test_other_open_sessions_follow_and_keep_the_mode_that_the_user_chose(editor, server, project):
    server.will(says("One."), says("Two."))
    async with editor("allow_always") as user:
        other = await user.agent.new_session(cwd=str(project), mcp_servers=[])
        await user.agent.set_session_mode(session_id=user.session_id, mode_id="plan")
        await user.says("Hi")
        user.session_id = other.session_id
        await user.says("Hi")

    assert len(user.asked) == 1
    assert [update.current_mode_id for update in user.of(schema.CurrentModeUpdate)] == ["plan", "edit"]


async def test_trusted_settings_that_cannot_be_used_are_an_error_that_names_them(editor, put):
    put(".jchatmind/config.toml", 'add_dirs = ["gone"]')
    async with editor("allow_always") as user:
        with pytest.raises(RequestError, match="gone does not exist"):
            await user.says("Hi")
        with pytest.raises(RequestError, match="Load it first"):
            await user.says("Hi")
