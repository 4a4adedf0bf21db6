import json
import subprocess

from click.testing import CliRunner

from jchatmind_tui.cli import commands
from jchatmind_tui.core.events import RequestSent
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.store.transcript import from_jsonl
from jchatmind_tui.tui.panes.trace_rows import RequestRow
from tests.support.assistant import until
from tests.support.script import calls, fails, says

KEY = "sk-a-key-that-must-stay-secret"


async def inspected_bodies(user):
    """What the JSON view of each request holds."""
    bodies = []
    await user.say("/filter requests")
    await user.press("ctrl+t", "home")
    for row in list(user.main.trace.blocks):
        assert isinstance(row, RequestRow)
        await user.press("enter", "right", "right")
        lines = [block.draw(100_000)[0] for block in user.app.screen.query_one(".dialog").blocks[2:]]
        text = "".join(span.text.rstrip(" ") if span is line[-1] else span.text for line in lines for span in line)
        bodies.append(json.JSONDecoder().raw_decode(text.lstrip())[0])
        await user.press("escape", "down")
    return bodies


async def test_every_body_is_shown_as_it_was_received_also_after_a_restart_and_no_key_is_kept(
    app, server, home, project
):
    server.will(fails(503, "Busy"), calls("list_dir"), says("一。"), says("Summary."), fails(429, "Slow"), says("Two."))
    async with app(api_key=KEY) as user:
        await user.talk((f"My key is {KEY}", "一。"), ("/compact", "Summary."), ("Again", "Two."))
        received, conversation = [request.body for request in server.requests], user.app.runtime.log.id
        assert await inspected_bodies(user) == received and len(received) == 6
    async with app(api_key=KEY, choice=ConversationChoice(latest=True)) as user:
        assert await inspected_bodies(user) == received

    exports = {
        form: CliRunner().invoke(commands, ["export", conversation, "--format", form]).stdout
        for form in ("markdown", "jsonl")
    }
    (project / "run.jsonl").write_text(exports["jsonl"])
    replayed = from_jsonl(project / "run.jsonl")
    sent = [entry.id for entry in replayed.entries if isinstance(entry.event, RequestSent)]
    assert [*map(replayed.body, sent)] == [request.raw for request in server.requests]
    assert "list_dir" in exports["markdown"] and "Retry 1 of 5" in exports["markdown"]
    kept = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in (*kept, *map(str.encode, exports.values())))


async def test_the_views_show_times_retries_messages_and_what_changed(app, server):
    server.will(fails(503, "Busy"), says("One."), says("Two."))
    async with app() as user:
        await user.talk(("First", "One."), ("Second", "Two."))
        await user.press("ctrl+t", "home", "down", "enter")
        for expected in ("Busy", "Retry 1 of 5"):
            await user.sees(expected)
        await user.press("escape", "end", "enter")
        for keys, expected in [
            ((), "first token after"),
            ((), "of which 40 cached"),
            (("right",), "assistant"),
            (("right", "right"), '+       "content": "Second"'),
        ]:
            await user.press(*keys)
            await user.sees(expected)


async def test_the_curl_command_sends_the_same_request_with_the_key_from_a_variable(app, server):
    server.will(says("One."), says("Two."))
    async with app(api_key=KEY) as user:
        await user.talk(("It's $(echo x) `y` 中", "One."))
        await user.press("ctrl+t", "enter", "c")
        command = user.app.clipboard

    assert KEY not in command
    subprocess.run(
        ["bash", "-c", command],
        env={"JCHAT_API_KEY": "other", "PATH": "/usr/bin:/bin"},
        check=True,
        capture_output=True,
    )
    assert (
        server.requests[1].raw == server.requests[0].raw
        and server.requests[1].headers["authorization"] == "Bearer other"
    )


async def test_the_trace_folds_filters_searches_and_scrolls_the_conversation(app, server, calc):
    long = "\n\n".join(f"Line {n}." for n in range(40))
    server.will(
        calls("read_file", file_path="calc.py"),
        says(f"Early. {long}"),
        calls("read_file", file_path="nope"),
        says("Late."),
    )
    async with app() as user:
        await user.talk(("First", "Line 39."), ("Second", "Late."))

        def shown():
            return [type(row).__name__ for row in user.main.trace.blocks]

        await user.press("f6")
        assert shown() == ["MessageRow"] * 2
        await user.press("f6", "f7")
        assert shown() == ["CallRow"]
        await user.sees("Trace · errors")
        await user.say("/filter all")
        await user.say("/find RETURN A")
        await until(lambda: [row.call.arguments for row in user.main.trace.blocks] == ['{"file_path": "calc.py"}'])
        await user.press("up")
        await user.sees("Early.")
        await user.press("f8")
        await until(lambda: user.main.trace.outer_size.width == 120)
