import asyncio
import hashlib
import inspect
import socket

import pytest
from tiktoken_ext import openai_public

from jchatmind_tui.core.events import Delta
from jchatmind_tui.core.messages import Usage
from jchatmind_tui.llm.tokens import count_tokens, vocabulary
from tests.llm.reading import delta, exchange
from tests.support.script import Raw, call, events, says


async def test_a_reply_streams_in_pieces_that_add_up_to_it(server):
    sending, *pieces, reply = await exchange(server.will(says("Hello there, 世界", reasoning="Be kind now")).url)

    assert sending.body == server.requests[0].raw
    assert pieces[:2] == [Delta("reasoning", "Be kind"), Delta("reasoning", " now")]
    assert "".join(piece.text for piece in pieces[2:]) == reply.message.text == "Hello there, 世界"


async def test_a_reply_that_is_not_streamed_has_the_same_parts(server):
    server.will(says("Looking.", reasoning="Hm", calls=[call("f", n=1), call("f", n=2)]))

    reply = (await exchange(server.url, stream=False))[-1]

    assert (reply.message.text, reply.message.thought, reply.usage) == ("Looking.", "Hm", Usage(100, 20, 40))
    assert [one.arguments for one in reply.message.calls] == ['{"n": 1}', '{"n": 2}']


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
async def test_done_ends_a_reply_whatever_becomes_of_the_connection(connection):
    body = events(delta(content="Hi"), {"usage": {"prompt_tokens": 1}}, "[DONE]").body

    async def never_finish(reader, writer):
        await reader.readuntil(b"]}")
        writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(body), body))
        if connection == "keep-alive":
            await reader.read()
        writer.close()

    async with await asyncio.start_server(never_finish, "127.0.0.1", 0) as listener, asyncio.timeout(5):
        reply = (await exchange(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"))[-1]

    assert reply.message.text == "Hi"


async def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        failure = (await exchange(f"http://{host}/v1"))[-1]

    assert (failure.kind, failure.host) == ("connect", host)


async def test_a_redirect_is_reported_and_not_followed(server):
    server.will(Raw(b"", 307, {"Location": f"{server.url}/other/chat/completions"}))

    failure = (await exchange(server.url))[-1]

    assert "/other/" in failure.message and len(server.requests) == 1


async def test_an_error_with_no_body_is_told_by_its_status(server):
    assert (await exchange(server.will(Raw(b"", 503)).url))[-1].message == "Service Unavailable"


async def test_counts_that_the_server_does_not_give_are_estimated_and_marked_so(server):
    usage = (await exchange(server.will(says("hello world", usage=None)).url))[-1].usage

    assert usage.estimated and usage.input_tokens > 0 and usage.output_tokens == 2


def test_the_shipped_vocabulary_is_the_one_that_tiktoken_expects():
    assert hashlib.sha256(vocabulary()).hexdigest() in inspect.getsource(openai_public.cl100k_base)


@pytest.mark.parametrize("text", ["<|endoftext|>", "\ud83d", " " * 1_000_000], ids=["special", "surrogate", "spaces"])
def test_any_text_can_be_counted(text):
    assert count_tokens(text) > 0
