import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jchatmind_tui.core.messages import Usage
from jchatmind_tui.llm.errors import ProviderError
from tests.llm.reading import delta, message_of, parse, piece, reply_to
from tests.support.script import events

A, B = '{"n": 1}', '{"n": 2}'
COUNTS = {"prompt_tokens": 30, "completion_tokens": 5}


def test_unicode_line_separators_inside_json_do_not_end_an_event():
    assert message_of(delta(content="a\u2028b\u2029c\x85d")).text == "a\u2028b\u2029c\x85d"


@settings(max_examples=150)
@given(
    text=st.text('aé中🙂\u2028\x85\r\n"', max_size=12), ending=st.sampled_from([b"\n", b"\r", b"\r\n"]), data=st.data()
)
def test_any_chunking_of_the_bytes_gives_the_same_reply(text, ending, data):
    arguments = json.dumps({"text": text}, ensure_ascii=False)
    stream = events(
        delta(reasoning_content=f"({text})"),
        delta(content=f"({text})"),
        delta(tool_calls=[piece("f", arguments[:5], index=0, id="a")]),
        delta("tool_calls", tool_calls=[piece(None, arguments[5:], index=0)]),
        {"choices": [], "usage": COUNTS},
        "[DONE]",
    )
    body = (b"\xef\xbb\xbf: alive\n\n" + stream.body.replace(b"{", b"{\ndata: ", 1)).replace(b"\n", ending)
    cuts = data.draw(st.lists(st.integers(0, len(body))).map(sorted) | st.just(list(range(len(body)))))

    reply = parse(*(body[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)))

    message = reply.message("")
    assert message.text == message.reasoning.text == f"({text})"
    assert [(call.name, call.arguments) for call in message.calls] == [("f", arguments)]
    assert (reply.finish_reason, reply.usage) == ("tool_calls", Usage(30, 5))


@pytest.mark.parametrize(
    "noise",
    [
        {},
        {"choices": [], "prompt_filter_results": []},
        {"choices": None, "usage": None, "error": None},
        {"choices": [{"index": 0}]},
        {"choices": [{"delta": None, "finish_reason": ""}]},
        delta(content=None, tool_calls=None, reasoning=None, refusal=None),
        delta(content="", tool_calls=[], reasoning_content=""),
        delta(tool_calls=[piece("", "", index=0, id="")]),
    ],
)
def test_a_chunk_that_says_nothing_changes_nothing(noise):
    assert message_of(noise, delta(content="Hi"), noise) == message_of(delta(content="Hi"))


CALL_SPELLINGS = {
    "interleaved": [
        piece("f", A[:3], index=0, id="a"),
        piece("g", B[:3], index=1, id="b"),
        piece(None, A[3:], index=0),
        piece(None, B[3:], index=1),
    ],
    "no index": [piece("f", A[:3], id="a"), piece(None, A[3:]), piece("g", B, id="b")],
    "no index, matched by id": [piece("f", A[:3], id="a"), piece("g", B, id="b"), piece(None, A[3:], id="a")],
    "every index is 0": [piece("f", A, index=0, id="a"), piece("g", "", index=0, id="b"), piece(None, B, index=0)],
    "first index is 1": [piece("f", A, index=1, id="a"), piece("g", B, index=2, id="b")],
    "empty id and name later": [piece("f", "", index=0, id="a"), piece("", A, index=0, id=""), piece("g", B, id="b")],
    "name repeated": [piece("f", A[:3], index=0, id="a"), piece("f", A[3:], index=0), piece("g", B, index=1, id="b")],
    "arguments as an object": [piece("f", {"n": 1}, index=0, id="a"), piece("g", {"n": 2}, index=1, id="b")],
}


@pytest.mark.parametrize("pieces", CALL_SPELLINGS.values(), ids=CALL_SPELLINGS)
@pytest.mark.parametrize("together", [False, True])
def test_two_calls_are_told_apart_however_the_server_spells_them(pieces, together):
    chunks = [delta("stop", tool_calls=pieces)] if together else [delta(tool_calls=[one]) for one in pieces]

    calls = message_of(*chunks).calls

    assert [(call.provider_id, call.name, call.arguments) for call in calls] == [("a", "f", A), ("b", "g", B)]


def test_calls_that_come_without_ids_get_ids_of_their_own():
    first, second = message_of(delta(tool_calls=[piece("f", A, id=""), piece("f", B, id="")])).calls

    assert (first.arguments, second.arguments) == (A, B)
    assert first.id and first.id != second.id


def test_one_chunk_may_hold_text_calls_the_ending_and_the_counts():
    reply = reply_to(delta("tool_calls", content="Looking.", tool_calls=[piece("f", A, id="a")]) | {"usage": COUNTS})

    assert (reply.message("").thought, reply.finish_reason, reply.usage) == ("Looking.", "tool_calls", Usage(30, 5))


@pytest.mark.parametrize("arguments", ["", '{"n":', A])
@pytest.mark.parametrize(
    "ending",
    [
        {"finish_reason": "length"},
        {"finish_reason": "model_length"},
        {"finish_reason": "tool_calls", "native_finish_reason": "max_output_tokens"},
    ],
)
def test_the_call_that_met_the_output_limit_is_marked_and_not_repaired(arguments, ending):
    pieces = [piece("f", A, id="a"), piece("g", arguments, id="b")]

    calls = message_of(delta(tool_calls=pieces), {"choices": [ending]}, delta("stop")).calls

    assert [(call.arguments, call.cut_off) for call in calls] == [(A, False), (arguments, True)]


def test_a_finish_reason_on_every_chunk_does_not_end_the_reply():
    assert message_of(delta("stop", content="a"), delta("stop", content="b"), delta("stop")).text == "ab"


@pytest.mark.parametrize("reason", ["content_filter", "never_seen_before"])
def test_an_unknown_finish_reason_is_kept(reason):
    assert reply_to(delta(reason, content="a")).finish_reason == reason


def test_a_refusal_is_shown():
    assert message_of(delta(refusal="I can"), delta(refusal="not.")).text == "I cannot."


def test_an_emoji_split_between_two_events_is_joined():
    halves = [json.dumps(delta(content=half)) for half in ("\ud83d", "\ude42")]

    assert message_of(*halves).text == "🙂"


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (b'data: {"error": {"code": 429, "message": "Slow down"}}\n\n', "rate_limit"),
        (b'data: {"error": {"code": "401", "message": "Who are you?"}}\n\n', "auth"),
        (b'data: {"object": "error", "code": 400, "message": "No"}\n\n', "bad_request"),
        (b'event: error\ndata: {"error": {"code": "tool_use_failed", "message": "Bad call"}}\n\n', "bad_call"),
        (b'error: {"code": 500, "type": "exceed_context_size_error", "message": "Full"}\n\n', "overflow"),
        (b"data: not json\n\n", "malformed"),
    ],
)
def test_an_error_inside_a_stream_counts_even_after_a_finish_reason(ending, kind):
    with pytest.raises(ProviderError) as caught:
        parse(events(delta("stop", content="a")).body, ending)

    assert caught.value.kind == kind


@pytest.mark.parametrize("ending", [events(delta("stop")).body, b"data: [DONE]\n\n", b"data:[DONE]"])
def test_either_marker_completes_a_reply(ending):
    assert parse(events(delta(content="a")).body, ending).message("").text == "a"


@pytest.mark.parametrize("ending", [b"", b'data: {"choices": [{"del'])
def test_a_stream_with_neither_marker_was_cut(ending):
    with pytest.raises(ProviderError) as caught:
        parse(events(delta(tool_calls=[piece("f", A, id="a")])).body, ending)

    assert caught.value.kind == "dropped"


@pytest.mark.parametrize(
    ("body", "kind"),
    [(b"<html>Sign in</html>", "malformed"), (b'{"ok": true}', "malformed"), (b'[{"error": {"code": 503}}]', "server")],
)
def test_a_document_that_is_no_reply_is_a_fault(body, kind):
    with pytest.raises(ProviderError) as caught:
        parse(body)

    assert caught.value.kind == kind


CACHED = COUNTS | {"prompt_tokens_details": {"cached_tokens": 20}}
USAGE_SPELLINGS = {
    "openai": ([delta("stop"), {"choices": [], "usage": CACHED}], Usage(30, 5, 20)),
    "deepseek": ([delta("stop") | {"usage": COUNTS | {"prompt_cache_hit_tokens": 20}}], Usage(30, 5, 20)),
    "mistral": ([delta("stop") | {"usage": COUNTS | {"num_cached_tokens": 20}}], Usage(30, 5, 20)),
    "openrouter": ([delta("stop"), delta(content="") | {"usage": CACHED | {"cost": 0.25}}], Usage(30, 5, 20, 0.25)),
    "groq": ([delta("stop") | {"x_groq": {"usage": COUNTS}}], Usage(30, 5)),
    "groq, twice": ([delta("stop") | {"x_groq": {"usage": COUNTS}}, {"usage": COUNTS}], Usage(30, 5)),
    "kimi": ([{"choices": [{"finish_reason": "stop", "usage": COUNTS | {"cached_tokens": 20}}]}], Usage(30, 5, 20)),
    "running totals": ([{"usage": COUNTS | {"completion_tokens": 1}}, {"usage": COUNTS}], Usage(30, 5)),
    "only zeros": ([{"usage": {"prompt_tokens": 0, "completion_tokens": None}}], None),
}


@pytest.mark.parametrize(("chunks", "usage"), USAGE_SPELLINGS.values(), ids=USAGE_SPELLINGS)
def test_the_last_usage_is_kept_wherever_it_sits(chunks, usage):
    assert reply_to(*chunks).usage == usage
