"""The mock model, in a process of its own. It prints its port, and then a JSON line for each request."""

import contextlib
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

from tests.benchmarks.race.answers import REQUEST, answer

NAME = "mock-model"
_DELTA = 4
_PACED_PER_SECOND = 200
_answered = set()


def _pieces(text, is_paced):
    began = time.monotonic()
    for start in range(0, len(text), _DELTA):
        if is_paced:
            time.sleep(max(0, began + start / _DELTA / _PACED_PER_SECOND - time.monotonic()))
        yield text[start : start + _DELTA]


def _chat(pieces, text, tokens_in):
    def chunk(delta, reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": NAME, "choices": choices}

    yield from (chunk({"content": piece}) for piece in pieces)
    yield chunk({}, "stop") | {"usage": {"prompt_tokens": tokens_in, "completion_tokens": len(text) // 4}}
    yield "[DONE]"


def _responses(pieces, text, tokens_in):
    item = {"type": "message", "id": f"msg_{time.time_ns()}", "role": "assistant", "content": []}
    usage = {"input_tokens": tokens_in, "output_tokens": len(text) // 4, "total_tokens": tokens_in + len(text) // 4}
    yield {"type": "response.created", "response": {"id": item["id"]}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    for piece in pieces:
        yield {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "delta": piece}
    whole = item | {"content": [{"type": "output_text", "text": text}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": whole}
    yield {"type": "response.completed", "response": {"id": item["id"], "usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        status = 200 if self.path.partition("?")[0].endswith("/models") else 404
        self._send("application/json", [json.dumps({"data": [{"id": NAME, "object": "model"}]})], status)

    def do_POST(self):
        """Each message is answered once. Any other request, such as for a title, is one that the user did not cause."""
        body, arrived = self.rfile.read(int(self.headers["Content-Length"])).decode(), time.monotonic()
        kind, turn = (REQUEST.findall(body) or [("hello", None)])[-1]
        is_caused = turn and turn not in _answered and json.loads(body).get("tools")
        _answered.update([turn] if is_caused else [])
        print(json.dumps({"turn": int(turn) if is_caused else None, "time": arrived}), flush=True)
        text = answer(kind, int(turn)) if is_caused else "Fine."
        wire = _responses if self.path.endswith("/responses") else _chat
        events = wire(_pieces(text, kind == "paced"), text, len(body) // 4)
        self._send("text/event-stream", (f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events))

    def _send(self, content_type, parts, status=200):
        """Each part is a chunk of its own, as real servers send them."""
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for part in chain(parts, [""]):
                self.wfile.write(f"{len(part):x}\r\n{part}\r\n".encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
