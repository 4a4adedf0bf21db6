"""An MCP server on stdio with prompts, resources and, if it is given a number, that many tools."""

import base64
import itertools
import json
import sys

PROMPTS = [
    {
        "name": "review",
        "description": "Review a\npull request",
        "arguments": [{"name": "number", "required": True}, {"name": "focus"}],
    },
    {"name": "daily report"},
]
TEXTS = {
    "docs://guide": "Use four spaces.",
    "docs://手册": "先读这里。",
    "docs://release notes": "Nothing new.",
    "docs://huge": "word " * 100_000,
}
VERBS = {"create": "Create a new", "get": "Get the details of one", "list": "List every", "update": "Change a"}
THINGS = [
    *("issue", "pull_request", "branch", "commit", "release", "label", "milestone", "comment", "review", "workflow"),
    *("gist", "team", "member", "webhook", "deployment", "secret", "runner", "artifact", "discussion", "project"),
    *("tag", "fork", "alert", "package", "notification"),
]
CHINESE = {"tq": "查询某个城市的天气预报", "fp": "为订单开具增值税发票"}
PARAMETERS = {
    "type": "object",
    "properties": {
        "owner": {"type": "string", "description": "The user or the organisation that owns the repository"},
        "repo": {"type": "string", "description": "The name of the repository"},
        "title": {"type": "string", "description": "A short title, on one line"},
        "page": {"type": "integer", "description": "Which page of the results to give, counted from 1"},
    },
    "required": ["owner", "repo"],
}


def tools(count):
    english = (
        (f"{verb}_{thing}", f"{words} {thing.replace('_', ' ')} in a repository that the user has access to.")
        for thing, (verb, words) in itertools.product(THINGS, VERBS.items())
    )
    chosen = itertools.islice(itertools.chain(CHINESE.items(), english), count)
    return [{"name": name, "description": description, "inputSchema": PARAMETERS} for name, description in chosen]


def answer(method, params, count):
    match method, params:
        case "initialize", _:
            capabilities = {"tools": {}, "prompts": {}, "resources": {}}
            about = {"name": "library", "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}
        case "tools/list", _:
            return {"tools": tools(count)}
        case "tools/call", {"name": name, "arguments": arguments}:
            return {"content": [{"type": "text", "text": f"Ran {name} {json.dumps(arguments)}"}]}
        case "prompts/list", _ if "no-lists" not in sys.argv:
            return {"prompts": PROMPTS}
        case "prompts/get", {"name": name}:
            text = f"Do the {name} with {json.dumps(params.get('arguments', {}), ensure_ascii=False)}"
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        case "resources/list", _ if "no-lists" not in sys.argv:
            return {"resources": [{"uri": uri, "name": f"The {uri[7:]}"} for uri in TEXTS]}
        case "resources/read", {"uri": uri} if uri in TEXTS:
            return {"contents": [{"uri": uri, "text": TEXTS[uri]}]}
        case "resources/read", {"uri": "docs://logo" as uri}:
            with open("logo.png", "rb") as file:
                blob = base64.b64encode(file.read()).decode()
            return {"contents": [{"uri": uri, "mimeType": "image/png", "blob": blob}]}
    raise LookupError


def library(count=0, *habits):
    """The settings that start this server."""
    return {"command": sys.executable, "args": [__file__, str(count), *habits]}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        try:
            reply = {"result": answer(request["method"], request.get("params") or {}, int(sys.argv[1]))}
        except LookupError:
            reply = {"error": {"code": -32601, "message": "Not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
