import json
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jchatmind_tui.core.messages import Prompt, ToolCall, ToolResult
from jchatmind_tui.llm.textcalls.labelled import sections_of
from jchatmind_tui.llm.textcalls.lenient_json import UnreadableError
from jchatmind_tui.llm.textcalls.parser import parse_protocol_reply, recover_calls
from jchatmind_tui.llm.textcalls.protocols import PROTOCOLS
from jchatmind_tui.tools.builtin import BUILT_IN

CORPUS = Path(__file__).parents[2] / "fixtures" / "text_calls"
PROMPT = Prompt("", (), tuple(tool.spec for tool in BUILT_IN))
MALFORMED = ("react", "json", "tagged", "real")
DELETION = '{"tool": "delete_file", "args": {"file_path": "a.py"}}'
SYNTAX = [
    *"{}[]()\"'`\\,:=\n #",
    *("```", "\nAction: ", "\nAction Input: ", "\nObservation: ", "\nFinal Answer: ", "【行动】", "【最终答案】"),
    *("<action>", "</action>", "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "write_file", "read_file", DELETION),
    *('{"tool": ', '"args": ', '"tool_calls": ', '"content": ', "1", "null", "\\ud83d", "<|tool_call>call:search{"),
    "<function=write_file><parameter=file_path>b</parameter><parameter=content>x</parameter></function>",
    "{'tool': 'write_file', 'args': {'file_path': 'b', 'content': 'x'}}",
]
TEXTS = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=4), max_size=12).map("".join)


def samples(*names):
    return [
        sample for name in names for sample in tomllib.loads((CORPUS / f"{name}.toml").read_text("utf-8"))["sample"]
    ]


def each_sample(*names):
    cases = [
        pytest.param(
            sample,
            id=f"{name}-{number}",
            marks=[pytest.mark.xfail(reason=sample["known_miss"], strict=True)] if "known_miss" in sample else [],
        )
        for name in names
        for number, sample in enumerate(samples(name), start=1)
    ]
    return pytest.mark.parametrize("sample", cases)


def calls(read, text, prompt=PROMPT):
    with suppress(UnreadableError):
        return [{"tool": call.name, "arguments": json.loads(call.arguments)} for call in read(text, prompt).calls]
    return []


def writing(protocol, content, *, ensure_ascii=False):
    arguments = {"file_path": "a.txt", "content": content}
    written = json.dumps(arguments, ensure_ascii=ensure_ascii)
    text = PROTOCOLS[protocol].call.format(thought="I will write it.", name="write_file", arguments=written)
    return text, [{"tool": "write_file", "arguments": arguments}]


@each_sample(*MALFORMED)
def test_a_malformed_call_is_read_as_it_was_meant(sample):
    assert calls(parse_protocol_reply, sample["text"]) == sample["calls"]


def test_at_least_99_in_100_malformed_calls_are_understood():
    corpus = samples(*MALFORMED)
    understood = [sample for sample in corpus if calls(parse_protocol_reply, sample["text"]) == sample["calls"]]

    assert len({sample["text"] for sample in corpus}) == len(corpus) >= 150
    assert len(understood) / len(corpus) >= 0.99


@each_sample("answers", "unfinished")
def test_a_quoted_cut_off_or_ambiguous_call_runs_nothing(sample):
    assert calls(parse_protocol_reply, sample["text"]) == []
    assert recover_calls(sample["text"], PROMPT).answer == sample["text"]


@each_sample("answers")
def test_an_answer_reaches_the_user_unless_it_is_all_labelled_as_a_thought(sample):
    if [section.kind for section in sections_of(sample["text"])] == ["thought"]:
        with pytest.raises(UnreadableError, match="neither an action nor a final answer"):
            parse_protocol_reply(sample["text"], PROMPT)
    else:
        assert parse_protocol_reply(sample["text"], PROMPT).answer


@each_sample("leaks")
def test_a_leaked_call_is_recovered_only_if_whole_unfenced_and_offered(sample):
    recover = partial(recover_calls, bare_json=sample.get("bare_json", False))

    assert calls(recover, sample["text"]) == sample.get("calls", [])


def test_the_thought_and_an_invented_result_are_kept_apart_from_the_call():
    parsed = parse_protocol_reply("Thought: look\nAction: read_file(a.py)\nObservation: x = 1", PROMPT)

    assert (parsed.thought, parsed.answer, parsed.discarded) == ("look", "", "Observation: x = 1")
    assert parsed.repaired


def test_a_call_that_is_only_weighed_in_a_thought_gives_way_to_the_action():
    text = f"Thought: maybe {DELETION}\nAction: list_dir\nAction Input: {{}}"

    assert calls(parse_protocol_reply, text) == [{"tool": "list_dir", "arguments": {}}]


@pytest.mark.parametrize("text", ["Action: remove duplicates", "Action: delete the old files"])
def test_advice_that_begins_with_another_name_for_a_tool_is_an_answer(text):
    assert parse_protocol_reply(text, PROMPT).answer == text


@pytest.mark.parametrize("read", [parse_protocol_reply, partial(recover_calls, bare_json=True)])
def test_a_call_copied_from_a_result_is_not_run(read):
    shown = Prompt("", (ToolResult(ToolCall("read_file", "{}"), f"1|{DELETION}"),), PROMPT.tools)

    assert calls(read, DELETION) != []
    assert calls(read, DELETION, shown) == []


@settings(max_examples=150)
@given(protocol=st.sampled_from(list(PROTOCOLS)), content=TEXTS, ensure_ascii=st.booleans())
def test_any_content_survives_a_well_formed_call_exactly(protocol, content, ensure_ascii):
    text, meant = writing(protocol, content, ensure_ascii=ensure_ascii)

    assert calls(parse_protocol_reply, text) == meant
    assert not parse_protocol_reply(text, PROMPT).repaired


@settings(max_examples=40)
@given(protocol=st.sampled_from(list(PROTOCOLS)), content=TEXTS)
def test_no_prefix_of_a_call_yields_other_content(protocol, content):
    text, meant = writing(protocol, content)

    for length in range(len(text)):
        found = calls(parse_protocol_reply, text[:length])
        assert found in ([], meant) or found[0]["arguments"] == {}


@settings(max_examples=300)
@given(text=TEXTS)
def test_no_text_raises_anything_but_unreadable(text):
    calls(parse_protocol_reply, text)
    recover_calls(text, PROMPT)


@pytest.mark.parametrize("piece", ["-", " ", "~", "[", '"', '{"tool":', "<function=a>", "\nAction: a", "```\n", "/*,"])
@pytest.mark.parametrize("opening", ["", 'Action: write_file\nAction Input: {"content": '])
def test_a_flood_of_one_mark_is_read_to_the_end_and_runs_nothing(opening, piece):
    text = opening + piece * (100_000 // len(piece))

    assert calls(parse_protocol_reply, text) == calls(recover_calls, text) == []


def test_a_label_with_two_colons_and_a_python_dict_is_a_call():
    text = "Action:: write_file\nAction Input:: {'file_path': 'a.py', 'content': 'x = 1'}"

    assert calls(parse_protocol_reply, text) == [
        {"tool": "write_file", "arguments": {"file_path": "a.py", "content": "x = 1"}}
    ]


@pytest.mark.parametrize("marks", [".", "...", "\\"])
def test_punctuation_is_no_tools_name(marks):
    call = 'Action: read_file\nAction Input: {"file_path": "a.py"}'

    assert calls(parse_protocol_reply, f"Thought: I need an <action>{marks}\n{call}") == [
        {"tool": "read_file", "arguments": {"file_path": "a.py"}}
    ]
    assert calls(parse_protocol_reply, call.replace("read_file", marks)) == []
