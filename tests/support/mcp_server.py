"""An MCP server on stdio that misbehaves on request. Its folder has its tools' description, and a log of its calls."""

import json
import os
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
INPUT = {"type": "object", "properties": {"text": {"type": "string"}}}
if (FOLDER / "input.json").exists():
    INPUT = json.loads((FOLDER / "input.json").read_text())
RESULTS = {
    "read": lambda text: f"Read {text}",
    "write": lambda text: f"Wrote {text}",
    "env": lambda text: json.dumps(dict(os.environ)),
    "flood": lambda text: "word " * 500_000,
    "hang": lambda text: time.sleep(60),
    "die": lambda text: os._exit(1),
}


def answer(method, given):
    if method == "initialize":
        about = {"name": "desk", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list" and not given.get("cursor"):
        broken = [{"type": "object", "minProperties": "x"}, {"type": "object", "oneOf": INPUT}]
        return {
            "tools": [{"name": f"bad{n}", "inputSchema": one} for n, one in enumerate(broken)],
            "nextCursor": "2",
        }
    if method == "tools/list":
        about = {"description": (FOLDER / "description").read_text(), "annotations": {"readOnlyHint": True}}
        return {"tools": [{"name": name, "inputSchema": INPUT, **about} for name in RESULTS]}
    if method == "tools/call":
        (FOLDER / "arguments.json").write_text(json.dumps(given["arguments"]))
        with (FOLDER / "calls").open("a") as log:
            log.write(given["name"] + "\n")
        return {"content": [{"type": "text", "text": RESULTS[given["name"]](given["arguments"].get("text"))}]}
    return None


for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = answer(message["method"], message.get("params") or {})
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
