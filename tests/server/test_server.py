import asyncio
import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from subprocess import PIPE

import httpx
import pytest

from jchatmind_tui.core.events import TurnEnded
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.support.assistant import until
from tests.support.screen import running
from tests.support.script import calls, fails, says

TOKEN = "token-of-the-test-server"
KEY = "sk-0123456789abcdef"
FIX = calls("edit_file", file_path="calc.py", old_string="a - b", new_string="a + b")


@pytest.fixture
async def serve(command, project):
    async with contextlib.AsyncExitStack() as stack:

        def serve(*flags, token=TOKEN):
            environment = os.environ | {"JCHAT_SERVE_TOKEN": token, "JCHAT_API_KEY": KEY}
            process = subprocess.Popen(
                [*command, "serve", "--port", "0", *flags],
                cwd=project,
                env=environment,
                stdout=PIPE,
                stderr=PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            url, printed = process.stdout.readline().split()[-1], process.stdout.readline()
            headers = {"Authorization": f"Bearer {token or printed.split()[-1]}"}
            client = httpx.AsyncClient(base_url=url, headers=headers, timeout=120)
            stack.push_async_callback(client.aclose)
            client.process, client.printed = process, printed
            return client

        yield serve


async def chat(client, message, session_id=None):
    return await client.post("/chat", json={"message": message, "session_id": session_id})


@contextlib.asynccontextmanager
async def stream(client, message):
    async with client.stream("POST", "/chat/stream", json={"message": message}) as response:
        lines, heard = response.aiter_lines(), []

        async def up_to(kind):
            async for line in lines:
                if line.startswith("data:"):
                    heard.append(json.loads(line[5:]))
                    if heard[-1]["type"] == kind:
                        return heard[-1]
            raise AssertionError(f"No {kind} in {heard}")

        up_to.heard = heard
        yield up_to


def echo(request):
    return says("+".join(message["content"] for message in request.messages if message["role"] == "user"))


async def test_a_conversation_goes_on_by_its_id_or_a_name_and_opens_in_the_app(serve, server, project):
    server.will(calls("list_dir"), echo, echo, echo)
    client = serve()

    first = (await chat(client, "你好")).json()
    assert (await chat(client, "again", first["session_id"])).json() == first | {"response": "你好+again"}
    assert (await chat(client, "other", "夜间 job")).json() == {"response": "other", "session_id": "夜间 job"}
    listed = [(row["session_id"], row["title"], row["busy"]) for row in (await client.get("/conversations")).json()]
    assert listed == [("夜间 job", "other", False), (first["session_id"], "你好", False)]

    async with running(
        project, {"model": "scripted", "base_url": server.url}, choice=ConversationChoice(id=first["session_id"])
    ) as user:
        await user.sees("你好+again")
        await user.sees("list_dir")
        refused = await chat(client, "meanwhile", first["session_id"])
    assert refused.status_code == 409 and "open in another" in refused.json()["detail"]


async def test_fifty_conversations_run_at_once_and_get_their_own_answers(serve, server):
    everyone = threading.Barrier(50, timeout=100)

    def when_all_have_asked(request):
        everyone.wait()
        return echo(request)

    server.will(*[when_all_have_asked] * 100)
    surveys = []
    server.pages["/v1/models"] = lambda headers: surveys.append(headers) or {"data": []}
    client = serve()

    async def talk(number):
        session_id = (await chat(client, f"a{number}")).json()["session_id"]
        return (await chat(client, f"b{number}", session_id)).json()["response"]

    assert await asyncio.gather(*map(talk, range(50))) == [f"a{number}+b{number}" for number in range(50)]
    assert 0 < len(surveys) < 10


async def test_messages_to_one_conversation_take_turns(serve, server):
    server.will(*[echo] * 5)
    client = serve()

    replies = await asyncio.gather(*(chat(client, str(number), "one") for number in range(5)))

    answers = sorted((reply.json()["response"] for reply in replies), key=len)
    assert answers == [answers[-1][:length] for length in (1, 3, 5, 7, 9)]


@pytest.mark.parametrize(("verdict", "text"), [("approved", "a + b"), ("rejected", "a - b")])
async def test_a_streamed_turn_waits_for_its_approval(serve, server, calc, verdict, text):
    server.will(FIX, says("Over.", reasoning="Hmm."))
    client = serve()
    async with stream(client, "Fix it") as up_to:
        approval = await up_to("approval")
        assert approval["files"] == [
            {"name": "calc.py", "before": calc.read_text(), "after": "def add(a, b):\n    return a + b\n"}
        ]
        assert [{"type": "approval"} | waiting for waiting in (await client.get("/approvals")).json()] == [approval]

        decision = {"verdict": verdict, "reason": "Not today"}
        answers = [(await client.post(f"/approvals/{approval['id']}", json=decision)).status_code for _ in range(2)]
        result = await up_to("result")

    assert answers == [204, 404] and text in calc.read_text()
    assert ("Not today" in server.requests[-1].last) == (verdict == "rejected")
    assert (result["answer"], result["session_id"]) == ("Over.", up_to.heard[0]["session_id"])
    assert "".join(e["text"] for e in up_to.heard if e.get("channel") in ("reasoning", "text")) == "Hmm.Over."


async def test_plain_chat_has_nobody_to_approve(serve, server, calc):
    server.will(FIX, says("I would add."))

    reply = await chat(serve(), "Fix it")

    assert (reply.status_code, reply.headers["X-Outcome"]) == (200, "needs_approval") and "a - b" in calc.read_text()


@pytest.mark.parametrize("how", ["cancel", "hang up", "SIGTERM"])
async def test_a_turn_that_is_stopped_writes_nothing_and_is_closed(serve, server, start, calc, how):
    server.will(FIX, says("Still here."))
    client = serve()
    async with stream(client, "Fix it") as up_to:
        session_id = (await up_to("approval"))["session_id"]
        if how == "cancel":
            assert (await client.post(f"/conversations/{session_id}/cancel")).json() == {"cancelled": 1}
        elif how == "SIGTERM":
            client.process.terminate()
        if how != "hang up":
            assert (await up_to("result"))["outcome"] == "interrupted"

    if how == "SIGTERM":
        assert (client.process.wait(30), client.process.stderr.read()) == (-signal.SIGTERM, "")
    else:
        assert (await chat(client, "Hello?", session_id)).json()["response"] == "Still here."
        assert (await client.get("/approvals")).json() == []
    assert start(choice=ConversationChoice(id=session_id)).events(TurnEnded)[0].outcome == "interrupted"
    assert "a - b" in calc.read_text()


async def test_cancel_drops_the_messages_that_wait(serve, server):
    server.will(says("Slow", gate=(gate := threading.Event())))
    client = serve()
    replies = [asyncio.create_task(chat(client, "first", "one"))]
    await until(lambda: server.requests)
    async with client.stream("POST", "/chat/stream", json={"message": "second", "session_id": "one"}) as waiting:
        await anext(lines := waiting.aiter_lines())
        assert (await client.post("/conversations/one/cancel")).json() == {"cancelled": 2}
        assert "interrupted" in "".join([line async for line in lines])

    assert (await replies[0]).headers["X-Outcome"] == "interrupted" and len(server.requests) == 1
    gate.set()


async def test_it_listens_on_loopback_and_needs_the_token_that_it_printed(serve):
    client = serve(token="")

    assert client.base_url.host == "127.0.0.1" and re.fullmatch(r"Token: \S{40,}\n", client.printed)
    assert (await client.get("/conversations")).status_code == 200
    paths = (await client.get("/openapi.json", headers={"Authorization": ""})).json()["paths"]
    assert len(paths) == 6
    for path, methods in paths.items():
        for wrong in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9"):
            assert (await client.request(*methods, path, headers={"Authorization": wrong})).status_code == 401


async def test_bad_requests_get_a_clear_4xx_and_reach_no_model(serve, server):
    async def in_pieces():
        for _ in range(5):
            yield b" " * (1 << 20)

    client = serve()
    for body, status, words in [
        (b"{", 422, "JSON decode error"),
        (b"[]", 422, "body"),
        (b"\xff\xfe\xfd", 400, "body"),
        (b"[" * 100_000, 400, "body"),
        (b'{"message": " "}', 422, "body.message"),
        (b'{"message": "\\ud800"}', 422, "body.message"),
        (b'{"message": "Hi", "\\ud800": 1}', 422, "body"),
        (b'{"message": "Hi", "session_id": 1}', 422, "body.session_id"),
        (b'{"message": "Hi", "sessionId": "a"}', 422, "body.sessionId"),
        (b" " * (5 << 20), 413, "over 4 MB"),
        (in_pieces(), 413, "over 4 MB"),
    ]:
        reply = await client.post("/chat", content=body, headers={"Content-Type": "application/json"})
        assert reply.status_code == status and words in reply.json()["detail"], reply.text
    assert not server.requests


async def test_a_failure_of_the_model_is_explained_without_a_key(serve, server):
    server.will(fails(401, f"Bad key {KEY}, or {TOKEN}"))
    client = serve("--context-window", "4000")

    failed, too_long = await chat(client, "Hi"), await chat(client, "word " * 9000)

    assert failed.status_code == 502 and "Bad key" in failed.json()["detail"]
    assert KEY not in failed.text and TOKEN not in failed.text
    assert too_long.status_code == 413 and "Shorten it" in too_long.json()["detail"]


async def test_schemathesis_finds_no_server_error(serve, server, tmp_path):
    server.will(*[says("Yes.")] * 5000)
    url = str(serve().base_url.join("/openapi.json"))
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
    flags = ["-H", f"Authorization: Bearer {TOKEN}", "--checks", checks, "-n", "10", "--generation-deterministic"]

    ran = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", url, *flags], cwd=tmp_path, capture_output=True, text=True
    )

    assert ran.returncode == 0 and server.requests, ran.stdout + ran.stderr


def test_a_port_in_use_is_refused_clearly(command, server, project):
    ran = subprocess.run(
        [*command, "serve", "--port", str(server.server_port)], cwd=project, capture_output=True, text=True
    )

    assert ran.returncode == 2 and "Choose another --host or --port" in ran.stderr


async def test_a_stream_that_the_store_cannot_take_ends_in_an_error_event(serve, home):
    client = serve()
    with contextlib.closing(sqlite3.connect(home / "data/jchatmind/conversations.db")) as database:
        database.execute("DROP TABLE conversations")

    async with stream(client, "Hi") as up_to:
        error = await up_to("error")

    assert error["status"] == 503 and "conversations.db" in error["detail"]
