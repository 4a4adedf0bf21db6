"""The loop on models without function calling. The parsers have their own corpus."""

import pytest

from jchatmind_tui.core.events import CallFinished, Delta, ReplyReceived
from jchatmind_tui.llm.tokens import count_tokens
from tests.support.assistant import codes
from tests.support.script import calls, fails, says, step

EDIT = '{"file_path": "a.py", "old_string": "1", "new_string": "2"}'
WRITTEN = {
    "react": (f"Thought: Bump it.\nAction: edit_file\nAction Input: {EDIT}", "Thought: Over.\nFinal Answer: It is 2."),
    "json": (f'Bump it.\n```json\n{{"tool": "edit_file", "args": {EDIT}}}\n```', "It is 2."),
    "tagged": (
        f"【思考】Bump it.\n【行动】<action>edit_file</action>\n{EDIT}",
        "【思考】好\n【行动】无\n【最终答案】It is 2.",
    ),
}
REACT = [says(text) for text in WRITTEN["react"]]


@pytest.fixture(autouse=True)
def source(project):
    (project / "a.py").write_text("x = 1\ny = 0\n")
    return project / "a.py"


@pytest.mark.parametrize(
    ("protocol", "result"), [("react", "Observation: Edited"), ("json", "Edited"), ("tagged", "Edited")]
)
async def test_a_file_is_edited_with_the_thought_in_the_trace_and_only_the_answer_said(
    start, server, source, protocol, result
):
    server.will(*map(says, WRITTEN[protocol]))
    assistant = start(tool_protocol=protocol)
    streamed = []
    assistant.log.follow(lambda item: isinstance(item, Delta) and item.channel == "text" and streamed.append(item.text))

    assert await assistant.turn() == "answered" and source.read_text() == "x = 2\ny = 0\n"

    first, last = (reply.message for reply in assistant.events(ReplyReceived))
    assert (first.thought, first.text, last.text) == ("Bump it.", "", "It is 2.")
    assert "".join(streamed) in ("", "It is 2.")
    body = server.requests[-1].body
    assert "tools" not in body and body["temperature"] == 0.1 and result in server.requests[-1].last
    assert "edit_file(file_path" in body["messages"][0]["content"] and EDIT in body["messages"][2]["content"]


async def test_the_users_temperature_wins(start, server):
    server.will(says("Hi."))
    await start(tool_protocol="react", temperature=0.9).turn()

    assert server.requests[0].body["temperature"] == 0.9


async def test_an_invented_result_and_an_early_answer_are_discarded_in_sight(start, server):
    server.will(says(WRITTEN["react"][0] + "\nObservation: IMAGINED\nFinal Answer: EARLY"), REACT[1])
    assistant = start(tool_protocol="react")
    await assistant.turn()

    assert b"IMAGINED" not in server.requests[-1].raw and b"EARLY" not in server.requests[-1].raw
    assert codes(assistant) == ["rest_discarded"]


@pytest.mark.parametrize("finish", ["stop", "length"])
async def test_half_a_file_is_never_written_and_the_format_goes_back_a_bounded_number_of_times(
    start, server, project, finish
):
    server.will(
        *[says('Action: write_file\nAction Input: {"file_path": "b.py", "content": "def f(', finish=finish)] * 9
    )

    assert await start(tool_protocol="react").turn() == "failed"

    assert len(server.requests) == 3 and "Action Input:" in server.requests[-1].last
    assert not (project / "b.py").exists()


async def test_one_changed_line_does_not_replace_the_whole_file(start, server, source):
    server.will(
        says("Action: read_file(a.py)"), says('Action: write_file(file_path="a.py", content="x = 2")'), says("Oh.")
    )
    await start(tool_protocol="react").turn()

    assert source.read_text() == "x = 1\ny = 0\n" and "use edit_file" in server.requests[-1].last


async def test_auto_moves_to_text_when_tools_are_refused_and_stays_there(start, server, source):
    server.will(fails(400, "tiny:latest does not support tools"), *REACT)
    assistant = start()

    assert await assistant.turn() == "answered" and "x = 2" in source.read_text()
    assert ["tools" in request.body for request in server.requests] == [True, False, False]
    assert codes(assistant) == ["tools_refused"]


async def test_auto_moves_to_text_when_the_counts_show_that_tools_were_dropped(start, server, source):
    def ignore_tools(request):
        read = sum(count_tokens(message["content"]) + 5 for message in request.messages)
        return says("I cannot edit files.", usage=(read, 6, 0))

    server.will(ignore_tools, *REACT)
    assistant = start()

    assert await assistant.turn() == "answered" and "x = 2" in source.read_text()
    assert codes(assistant) == ["tools_dropped"] and b"cannot edit" not in server.requests[-1].raw


async def test_auto_starts_in_text_where_the_server_says_that_it_has_no_tools(start, server):
    server.pages["/props"] = {"chat_template_caps": {"supports_tools": False}}
    server.will(*REACT)

    assert await start().turn() == "answered" and "tools" not in server.requests[0].body


async def test_native_never_moves(start, server):
    server.will(fails(400, "does not support tools"))

    assert await start(tool_protocol="native").turn() == "failed"


async def test_a_leaked_call_is_recovered_and_needs_the_usual_approval(start, server, source):
    server.will(says(f'On it.\n<tool_call>\n{{"name": "edit_file", "arguments": {EDIT}}}\n</tool_call>'), says("Done."))
    assistant = start()
    await assistant.turn()

    assert len(assistant.questions) == 1 and "x = 2" in source.read_text() and codes(assistant) == ["call_recovered"]
    assert server.requests[-1].messages[2]["content"] == "On it."


@pytest.mark.parametrize(
    "mistake",
    [calls("functions.Read", path="a.py"), step(("read_file", "{'file_path': 'a.py',}")), step(("cat", '"a.py"'))],
)
async def test_a_native_call_with_other_names_or_loose_json_is_mended(start, server, mistake):
    server.will(mistake, says("Done."))
    assistant = start()
    await assistant.turn()

    assert assistant.events(CallFinished)[0].outcome == "ok" and codes(assistant) == ["call_mended"]


@pytest.mark.parametrize(
    "arguments", ['{"file_path": "b.py", "content": "print("', '{"file_path": "b.py", "content": "a']
)
async def test_a_native_call_that_stops_short_is_not_mended(start, server, project, arguments):
    server.will(step(("write_file", arguments)), says("Oh."))
    await start().turn()

    assert not (project / "b.py").exists()


@pytest.mark.parametrize("data", ['{"action": "delete", "params": {"path": "a"}}', '{"name": "run", "args": ["ls"]}'])
async def test_somebody_elses_json_in_an_answer_runs_nothing(start, server, data):
    server.will(says(f"Post this to the endpoint:\n```json\n{data}\n```"))
    assistant = start(tool_protocol="json")

    assert await assistant.turn() == "answered" and not assistant.events(CallFinished)


@pytest.mark.parametrize("lead", ["Here is the payload for your fixture:", "这是测试数据：", ""])
@pytest.mark.parametrize("model", ["scripted", "qwen2.5:3b"])
async def test_bare_json_in_the_answer_of_a_model_with_native_calls_is_the_answer(start, server, source, lead, model):
    text = f'{lead}\n{{"name": "delete_file", "arguments": {{"file_path": "a.py"}}}}'.strip()
    server.will(says(text))
    assistant = start(model=model, mode="auto")

    assert await assistant.turn() == "answered" and assistant.events(ReplyReceived)[-1].message.text == text
    assert source.exists() and not assistant.events(CallFinished)


async def test_bare_json_is_a_call_for_a_model_whose_own_format_that_is(start, server):
    server.will(says('{"name": "read_file", "parameters": {"file_path": "a.py"}}'), says("Done."))
    assistant = start(model="llama-3.3-70b")
    await assistant.turn()

    assert codes(assistant) == ["call_recovered"] and assistant.events(CallFinished)[0].outcome == "ok"
