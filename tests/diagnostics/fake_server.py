"""A language server that calls every line with `BAD` an error. Its one argument says how it behaves."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import unquote

manner = sys.argv[1]
texts = {}
disk_changes = []


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def receive():
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(length))


def message_for(line):
    if manner == "writes":
        try:
            Path("planted").write_text("x")
        except OSError as error:
            return error.strerror
    if manner == "watches":
        return f"{line.strip()} after {' '.join(disk_changes) or 'nothing'}"
    return f"{line.strip()} is wrong"


def diagnostics(uri):
    return [
        {
            "range": {"start": {"line": number, "character": 0}, "end": {"line": number, "character": 1}},
            "severity": 1 if "BAD" in line else 2,
            "message": message_for(line),
        }
        for number, line in enumerate(texts[uri].split("\n"))
        if "BAD" in line or "ODD" in line
    ]


if manner == "refuses":
    sys.exit("unknown option")
if manner == "babbles":
    print("Usage: nothing like the protocol\r\n\r\n", flush=True)
while True:
    message = receive()
    parameters = message.get("params", {})
    match message.get("method"):
        case "initialize":
            capabilities = {} if manner == "pushes" else {"diagnosticProvider": {}}
            send(id=message["id"], result={"capabilities": capabilities})
        case "initialized":
            send(id="settings", method="workspace/configuration", params={"items": [{"section": "fake"}]})
        case "workspace/didChangeWatchedFiles":
            disk_changes += [f"{unquote(os.path.basename(one['uri']))}:{one['type']}" for one in parameters["changes"]]
        case "textDocument/didOpen":
            uri = parameters["textDocument"]["uri"]
            texts[uri] = parameters["textDocument"]["text"]
            if manner == "pushes":
                for part in ([], diagnostics(uri)):
                    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": part})
        case "textDocument/diagnostic" if manner == "crashes":
            os.abort()
        case "textDocument/diagnostic" if manner == "hangs":
            time.sleep(3600)
        case "textDocument/diagnostic":
            send(id=message["id"], result={"kind": "full", "items": diagnostics(parameters["textDocument"]["uri"])})
