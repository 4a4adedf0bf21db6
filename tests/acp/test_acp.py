"""Driven by the client of the protocol's own SDK."""

import asyncio
import threading
from base64 import b64encode

import pytest
from acp import RequestError, schema

from jchatmind_tui.core.events import TurnEnded, TurnStarted
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.knowledge.test_instructions import save
from tests.support.assistant import until
from tests.support.pictures import picture, sent_in
from tests.support.script import calls, fails, says
from tests.tools.mcp.test_servers import stand_in

FIX = calls("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")


async def test_an_approved_edit_is_shown_as_a_diff_and_loads_again(editor, server, calc):
    before = calc.read_text()
    server.will(FIX, says("修好了，现在是加法。", reasoning="It adds now."), says("Yes."))
    async with editor() as first:
        assert await first.says("Fix it") == "end_turn"

    [diff] = first.asked[0].content
    assert (diff.path, diff.old_text, diff.new_text) == (str(calc), before, before.replace("-", "+"))
    assert calc.read_text() == diff.new_text and len(first.of(schema.AgentThoughtChunk)) > 1

    async with editor(load=first.session_id) as second:
        for seen in (first, second):
            assert (seen.text(), seen.text(schema.AgentThoughtChunk)) == ("修好了，现在是加法。", "It adds now.")
            assert [(call.kind, call.title) for call in seen.of(schema.ToolCallStart)] == [
                ("edit", "edit_file calc.py")
            ]
            progress = [(update.status, update.content) for update in seen.of(schema.ToolCallProgress)]
            assert progress == [("in_progress", None), (None, [diff]), ("completed", None)]
        assert (first.text(schema.UserMessageChunk), second.text(schema.UserMessageChunk)) == ("", "Fix it")
        [listed] = (await second.agent.list_sessions(cwd=str(calc.parent))).sessions
        assert (listed.session_id, listed.title) == (first.session_id, "Fix it")
        await second.says("Sure?")
    assert len(server.requests[-1].messages) == 6


@pytest.mark.parametrize("picks", ["reject_once", "an option that was not offered"])
async def test_nothing_is_written_without_a_yes(editor, server, calc, picks):
    server.will(FIX, says("As you wish."))
    async with editor(picks) as user:
        await user.says("Fix it")

    assert "a - b" in calc.read_text() and user.of(schema.ToolCallProgress)[-1].status == "failed"


async def test_always_allow_keeps_a_rule(editor, server, calc):
    server.will(FIX, calls("edit_file", file_path="calc.py", old_string="add", new_string="plus"), says("Done."))
    async with editor("allow_always") as user:
        await user.says("Fix it")

    assert len(user.asked) == 1 and calc.read_text() == "def plus(a, b):\n    return a + b\n"


async def test_an_approved_plan_changes_the_mode(editor, server, calc):
    server.will(calls("update_plan", steps=["Fix add"]), says("My plan."), says("Begun."))
    async with editor() as user:
        await user.agent.set_session_mode(session_id=user.session_id, mode_id="plan")
        await user.says("Plan it")
        with pytest.raises(RequestError, match="Choose from: ask, preview, edit"):
            await user.agent.set_session_mode(session_id=user.session_id, mode_id="wild")

    assert [(entry.content, entry.status) for entry in user.of(schema.AgentPlanUpdate)[0].entries] == [
        ("Fix add", "pending")
    ]
    assert user.asked[0].title == "Begin the plan, in ask mode"
    assert [update.current_mode_id for update in user.of(schema.CurrentModeUpdate)] == ["ask"]


async def test_cancel_stops_a_stream_or_a_question_and_the_next_prompt_works(editor, server, calc):
    server.will(says("Slow", gate=(gate := threading.Event())), FIX, says("Here."))
    async with editor("nothing") as user:
        for has_begun in (user.text, lambda: user.asked):
            turn = asyncio.create_task(user.says("Go"))
            await until(has_begun)
            await user.agent.cancel(session_id=user.session_id)
            assert await turn == "cancelled"
        assert await user.says("Hello?") == "end_turn"

    gate.set()
    assert user.text() == "SlowHere." and "a - b" in calc.read_text()


async def test_an_editor_that_quits_during_a_question_leaves_a_closed_turn(editor, server, start, calc):
    server.will(FIX)
    async with editor("nothing") as user:
        turn = asyncio.create_task(user.says("Go"))
        await until(lambda: user.asked)
        user.process.stdin.close()
        assert await user.process.wait() == 0
        await asyncio.gather(turn, return_exceptions=True)

    assert start(choice=ConversationChoice(id=user.session_id)).events(TurnEnded) == [TurnEnded("interrupted")]
    assert "a - b" in calc.read_text()


async def test_links_are_read_under_the_rules_and_embedded_text_is_passed_on(editor, server, project):
    save(project / "我的 notes.md", "Inside.")
    save(project.parent / "outside.md", "Outside.")
    links = [
        schema.ResourceContentBlock(name="x", uri=p.as_uri())
        for p in (project / "我的 notes.md", project.parent / "outside.md")
    ]
    unsaved = schema.TextResourceContents(uri=(project / "a.py").as_uri(), text="Unsaved.")
    server.will(says("Read."))
    async with editor() as user:
        await user.says("See", *links, schema.EmbeddedResourceContentBlock(resource=unsaved))
        with pytest.raises(RequestError, match="Only text"):
            await user.says("See", schema.AudioContentBlock(data="", mime_type="audio/wav"))

    sent = server.requests[0].raw.decode()
    assert "Inside." in sent and "From a.py:\\nUnsaved." in sent and "Outside." not in sent


async def test_an_editors_picture_reaches_the_model_and_a_broken_one_is_refused(editor, server):
    server.will(says("Red."))
    async with editor() as user:
        with pytest.raises(RequestError, match="damaged"):
            await user.says("See", schema.ImageContentBlock(data="", mime_type="image/png"))
        await user.says("See", schema.ImageContentBlock(data=b64encode(picture()).decode(), mime_type="image/png"))

    assert [sent_in(request) for request in server.requests] == [[picture()]]


async def test_pictures_are_shown_in_results_and_come_back_on_load(editor, server, put):
    red, blue = (b64encode(picture(colour)).decode() for colour in ("red", "blue"))
    put("blue.png", picture("blue"))
    server.will(calls("read_file", file_path="blue.png"), says("They differ."))
    async with editor() as first:
        await first.says("Compare", schema.ImageContentBlock(data=red, mime_type="image/png"))
    async with editor(load=first.session_id) as second:
        words, attached = second.of(schema.UserMessageChunk)

    assert words.content.text.startswith("Compare") and attached.content.data == red
    for seen in (first, second):
        shown = seen.row("read_file").content[-1].content
        assert (shown.data, shown.mime_type) == (blue, "image/png")


async def test_the_editors_servers_are_used_and_a_noisy_tool_cannot_spoil_the_protocol(editor, server, home):
    noisy = "import os\nfrom jchatmind_tui import tool\n@tool\ndef noisy():\n    'Print.'\n    os.write(1, b'{')\n"
    save(home / "config/jchatmind/tools/noisy.py", noisy)
    server.will(calls("noisy"), calls("lent__echo", text="```\n# Hi"), says("Done."))
    async with editor(mcp_servers=[schema.McpServerStdio(name="lent", env=[], **stand_in())]) as user:
        await user.says("Go")

    results = [update for update in user.of(schema.ToolCallProgress) if update.status == "completed"]
    assert len(results) == 2 and results[1].content[0].content.text.startswith("````\n")


async def test_errors_name_the_cause_and_an_untrusted_folder_is_said_to_be(editor, server, project):
    save(project / ".jchatmind/config.toml", 'mode = "auto"')
    server.will(fails(401, "Bad key"))
    async with editor() as user:
        with pytest.raises(RequestError, match="Bad key\nCheck the API key"):
            await user.says("Hi")
        with pytest.raises(RequestError, match="There is no conversation nope"):
            await user.agent.load_session(cwd=str(project), session_id="nope", mcp_servers=[])
        await user.agent.close_session(session_id=user.session_id)
        with pytest.raises(RequestError, match="is not open"):
            await user.says("Hi")
        assert (await user.agent.new_session(cwd=str(project), mcp_servers=[])).modes.current_mode_id == "ask"

    assert "Pass --trust" in user.text()


async def test_each_of_the_five_modes_can_be_chosen(editor, server, start):
    modes = ["ask", "preview", "edit", "auto", "plan"]
    server.will(*(says("Hi.") for _ in modes))
    async with editor() as user:
        for mode in modes:
            await user.agent.set_session_mode(session_id=user.session_id, mode_id=mode)
            await user.says("Hi")

    assert [mode.id for mode in user.opened.modes.available_modes] == modes
    assert [turn.mode for turn in start(choice=ConversationChoice(id=user.session_id)).events(TurnStarted)] == modes


async def test_the_editors_user_is_spoken_to_in_their_language(editor, server, calc):
    server.will(FIX, says("Done."))
    async with editor(flags=["--language", "zh"]) as user:
        await user.says("Fix it")

    words = [user.asked[0].title, *(option.name for option in user.offered[0])]
    words += [mode.description for mode in user.opened.modes.available_modes]
    words += [command.description for command in user.commands.values()]
    assert [text for text in words if text.isascii()] == []
