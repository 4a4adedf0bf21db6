"""An MCP server on stdio, without the SDK so that it starts at once. Its arguments are its bad habits."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

HABITS = sys.argv[1:]
NAMES = ["echo", "reply", "surroundings", "hang", "cancelled", "crash", *json.loads(os.getenv("MORE_TOOLS", "[]"))]
PAGE = 4
cancelled = []


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def call(name, arguments):
    match name:
        case "reply":
            return arguments
        case "surroundings":
            return text({"cwd": os.getcwd(), "env": dict(os.environ), "pid": os.getpid()})
        case "hang":
            Path("hanging").touch()
            return None
        case "cancelled":
            return text(len(cancelled))
        case "crash":
            sys.exit("out of cheese")
    return text({name: arguments})


def answer(method, params):
    match method:
        case "initialize":
            about = {"name": "stand-in", "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        case "tools/list":
            start = int(params.get("cursor", 0))
            page = [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES[start : start + PAGE]]
            page += [] if start else json.loads(os.getenv("ODD_TOOLS", "[]"))
            return {"tools": page} | ({"nextCursor": str(start + PAGE)} if NAMES[start + PAGE :] else {})
        case "tools/call":
            return call(params["name"], params.get("arguments", {}))
        case "notifications/cancelled":
            return cancelled.append(params)
    raise LookupError(method)


def serve():
    for line in sys.stdin:
        request = json.loads(line)
        if "noisy" in HABITS:
            print("Listening!", flush=True)
            print('{"jsonrpc": "2.0", "method": "notifications/progress", "params": 3}', flush=True)
            print("\x1b[2Jnoise\n" * 20_000, file=sys.stderr, flush=True)
        try:
            reply = {"result": answer(request["method"], request.get("params") or {})}
        except LookupError:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request and reply != {"result": None}:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)


if __name__ == "__main__":
    if "stubborn" in HABITS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    ids = [os.getpid(), *([subprocess.Popen(["sleep", "600"]).pid] if "parent" in HABITS else [])]
    Path("pids.part").write_text(json.dumps(ids))
    os.replace("pids.part", "pids")
    if "broken" in HABITS:
        sys.exit(f"\x1b[31mrefused {os.getenv('SERVICE_TOKEN')}\x07")
    if "mute" not in HABITS:
        serve()
    if "stubborn" in HABITS or "mute" in HABITS:
        signal.pause()
