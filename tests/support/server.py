"""A model server on loopback that follows a script, and rejects the histories that real ones reject."""

import contextlib
import itertools
import json
import socket
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import anthropic_api, chat_api, responses_api
from tests.support.providers import Provider
from tests.support.script import Raw, fails

APIS = [chat_api, anthropic_api, responses_api]


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes
    was_refused: bool = False

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]


class ScriptedServer(ThreadingHTTPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = []
        self.pages = {}
        """What a GET of each path returns: JSON data, a `Raw`, or a function of the request's headers."""
        self.requests = []
        self.rejections = []
        """The requests that no provider would take. A test fails if there are any."""
        self.provider = Provider()
        self.refusals = []
        """The responses to requests that only the provider being played refuses."""
        self.call_numbers = itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *replies):
        """Each is a `Reply`, a `Raw`, or a function from the request to one."""
        self.script += replies
        return self

    def plays(self, provider):
        self.provider = provider
        return self

    def answer(self, request, api):
        self.requests.append(request)
        if refusal := self.provider.refusal(request):
            request.was_refused = True
            self.refusals.append(refusal.body.decode())
            return refusal
        try:
            api.check(request.body)
            assert self.script, "The script has no reply left"
        except (AssertionError, LookupError, ValueError) as error:
            self.rejections.append(repr(error))
            return fails(400, str(error))
        reply = self.script.pop(0)
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Raw) else self.provider.served(request, reply)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        pages = self.server.pages
        page = pages.get(self.path, pages.get(self.path.partition("?")[0], fails(404, "not found")))
        self._send(page(self.headers) if callable(page) else page)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if len(raw) < int(self.headers["Content-Length"]):
            raise ConnectionAbortedError
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        api = next((api for api in APIS if self.path.partition("?")[0].endswith(api.PATH)), None)
        reply = self.server.answer(request, api) if api else fails(404, "not found")
        if isinstance(reply, Raw):
            return self._send(reply)
        ids = reply.call_ids or [f"call_{next(self.server.call_numbers)}" for _ in reply.calls]
        if not request.body.get("stream"):
            return self._send(api.whole(reply, ids))
        content, ending = api.stream(reply, ids)
        self._begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})
        self._send_events(content)
        if reply.gate:
            reply.gate.wait(30)
        if reply.reset:
            with socket.socket(fileno=self.connection.detach()) as connection:
                return connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return self._send_events([] if reply.cut else ending)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, response):
        if not isinstance(response, Raw):
            response = Raw(json.dumps(response).encode(), headers={"Content-Type": "application/json"})
        self._begin(response.status, {"Content-Length": str(len(response.body))} | response.headers)
        self.wfile.write(response.body)

    def _send_events(self, payloads):
        for payload in payloads:
            name = f"event: {payload['type']}\n" if isinstance(payload, dict) and "type" in payload else ""
            data = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
