"""The parsers that we wrote, on input that nobody meant."""

import contextlib
import copy
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.config.settings import Settings
from jchatmind_tui.core.errors import SetupError, ToolError
from jchatmind_tui.core.events import ReplyReceived
from jchatmind_tui.core.secrets import Redactor
from jchatmind_tui.core.text import visible
from jchatmind_tui.llm.client import WIRES
from jchatmind_tui.llm.connect import listed_models
from jchatmind_tui.llm.errors import ProviderError
from jchatmind_tui.llm.sse import EventDecoder
from jchatmind_tui.llm.textcalls.parser import parse_protocol_reply, recover_calls
from jchatmind_tui.llm.textcalls.protocols import PROTOCOLS
from jchatmind_tui.store.conversation import as_stored
from jchatmind_tui.tui.drawing.markdown import markdown
from jchatmind_tui.tui.theme import load_palette
from jchatmind_tui.workspace.matching import find
from jchatmind_tui.workspace.textfile import TextFile
from tests.llm.reading import delta, exchange, parse, piece
from tests.llm.textcalls.test_parser import PROMPT, SYNTAX, calls, writing
from tests.support import anthropic_api, chat_api, responses_api
from tests.support.script import call, events, step

APIS = {"chat": chat_api, "anthropic": anthropic_api, "responses": responses_api}
REPLY = step(call("read_file", file_path="a.py"), text="Let me look.", reasoning="First read.")
ODD_VALUES = [None, True, 0, -1, 10**30, float("inf"), "", "x", "\ud83d", [], [None], ["x"], [[]], {}, {"type": 1}]
MARKDOWN = [*"#>-*_`~|[]()<!\\&:= \t\n\r\x1b中", "\n\n", "1. ", "    ", "```", "|-|-|\n", "- [ ] ", "&#27;", "e\u0301"]
CODE = [*"ab1_ \t\n(:|\x0c\u3000", "    ", "\n\n", "12|", "3\t"]


def made_of(pieces, most=40):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def places_in(value):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in inner for place in [(value, key), *places_in(item)]]


@given(st.lists(st.sampled_from([b"data:", b"event: e", b"error:", b"\r", b"\n", b" ", b":", b"\xe4", b"\xb8\xad"])))
def test_events_are_the_same_however_the_bytes_are_cut(pieces):
    def decoded(chunks):
        decoder = EventDecoder()
        return [event for chunk in chunks for event in decoder.feed(chunk)] + decoder.finish()

    assert decoded(bytes([byte]) for byte in b"".join(pieces)) == decoded([b"".join(pieces)])


@pytest.mark.parametrize("api", APIS)
@given(is_streamed=st.booleans(), dice=st.randoms(use_true_random=False))
def test_a_response_with_odd_values_is_a_fault_or_a_reply_that_can_be_stored(api, is_streamed, dice):
    payloads = [*itertools.chain(*APIS[api].stream(REPLY, ["id"]))] if is_streamed else [APIS[api].whole(REPLY, ["id"])]
    payloads = copy.deepcopy(payloads)
    for holder, key in dice.sample(places_in(payloads), dice.randint(1, 3)):
        holder[key] = copy.deepcopy(dice.choice(ODD_VALUES))
    body = events(*(p if p == "[DONE]" else json.dumps(p) for p in payloads)).body if is_streamed else None

    try:
        reply = parse(body or json.dumps(payloads[0]).encode(), wire=WIRES[api])
        event = ReplyReceived(reply.message("model"), "finished", reply.finish_reason, reply.usage)
    except ProviderError:
        return
    assert len(as_stored(event, Redactor(()))[1].message.calls) == len(event.message.calls)


@given(st.sampled_from(list(PROTOCOLS)), st.randoms(use_true_random=False))
def test_a_damaged_text_call_gives_whole_calls_or_none(protocol, dice):
    text, _ = writing(protocol, 'print("hi")\n')
    for _ in range(dice.randint(1, 4)):
        start = dice.randrange(len(text) + 1)
        text = text[:start] + dice.choice(["", *SYNTAX]) + text[start + dice.randrange(4) :]

    for read in (parse_protocol_reply, recover_calls):
        assert all(found["tool"] for found in calls(read, text, PROMPT))


@given(made_of(MARKDOWN, 60), st.integers(1, 60))
def test_any_markdown_fills_its_width_exactly_and_holds_no_escape(source, width):
    strips = [strip for block in markdown(source) for strip in block.strips(width, load_palette("dark"))]

    assert all(strip.cell_length == width and visible(strip.text) == strip.text for strip in strips)


@pytest.mark.parametrize("mark", ["> ", "- ", "*", "[", "![", "|", "`", "*a **a ", "[a](", "1. > "])
def test_a_flood_of_one_markdown_mark_is_drawn(mark):
    assert all(block.strips(80, load_palette("dark")) for block in markdown(mark * (4000 // len(mark)) + "x"))


@given(made_of(CODE), made_of(CODE, 6).filter(bool), made_of(CODE, 6), st.booleans())
def test_an_edit_is_refused_or_replaces_only_what_was_quoted(text, old, new, every):
    def words(quoted):
        return "".join(quoted.split())

    try:
        match = find("a.py", text, old, new, every=every)
    except ToolError:
        return
    edges = [edge for start, end, _ in match.replacements for edge in (start, end)]
    assert edges == sorted(edges) and (every or len(edges) == 2)
    if "line numbers" not in match.note:
        assert {(words(text[start:end]), words(put)) for start, end, put in match.replacements} == {
            (words(old), words(new))
        }
    assert TextFile("a.py", text.encode()).spliced(match.replacements).startswith(text[: edges[0]].encode())


@contextlib.contextmanager
def endless(opening, part):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with contextlib.suppress(ConnectionError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + opening)
                for number in itertools.count():
                    self.wfile.write(part(number))

        do_GET = do_POST  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"


@pytest.mark.parametrize(
    ("opening", "part", "limit"),
    [
        (b"data: ", lambda _: b"x" * 65536, "16 MB"),
        (b"", lambda _: b"data: " + b"x" * 65536 + b"\n", "16 MB"),
        (b'{"choices": "', lambda _: b"x" * 65536, "16 MB"),
        (b"", lambda _: b": " + b"x" * 65536 + b"\n\n", "256 MB"),
        (b"", lambda _: events(delta(content="word " * 1000)).body, "2,000,000 characters"),
        (b"", lambda _: events(delta(reasoning="word " * 1000)).body, "2,000,000 characters"),
        (b"", lambda n: events(delta(tool_calls=[piece("list_dir", "{}", id=f"c{n}")])).body, "1,000 calls"),
    ],
)
async def test_an_endless_response_meets_its_limit(opening, part, limit):
    with endless(opening, part) as url:
        ending = (await exchange(url))[-1]

    assert ending.kind == "too_long" and limit in ending.message


async def test_an_endless_list_of_models_meets_its_limit():
    with endless(b"[", lambda _: b"1," * 32768) as url, pytest.raises(SetupError, match="16 MB"):
        await listed_models(Settings(base_url=url))
