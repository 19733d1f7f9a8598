"""Servers that answer wrongly or without end: on stdio when this is run, and on HTTP as `Unruly`."""

import json
import os
import signal
import sys
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat
from pathlib import Path

NOTE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}'
OPENING = b'{"jsonrpc":"2.0","id":1,"result":{"x":'
FLOODS = {
    "line": lambda: chain([OPENING + b'"'], repeat(b"x" * 65536)),
    "newlines": lambda: repeat(b"\n" * 65536),
    "notes": lambda: repeat(NOTE + (b"\n" if __name__ == "__main__" else b"\n\ndata: ")),
    "dense": lambda: chain([OPENING + b"["], repeat(b"{}," * 20_000, 200), [b"{}]}}\n\n"]),
    "quoted": lambda: chain([b': "\n', OPENING + b'["\\\\",'], repeat(b"{}," * 20_000, 200), [b"{}]}}\n\n"]),
}


class Unruly(ThreadingHTTPServer):
    """Answers `/status/N` with that status, and `/json|sse/plain|gzip/FLOOD` with a flood."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(404, "text/plain", [])

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, *rest = self.path.strip("/").split("/")
        if kind == "status":
            self.answer(int(rest[0]), "text/plain", [b"No."])
        elif kind in ("page", "api"):
            self.answer(200, "text/html" if kind == "page" else "application/json", [b'{"ok": true}'])
        elif kind == "result":
            self.answer(200, "application/json", [json.dumps(self.reply_to(message)).encode()], "gzip")
        else:
            media = "application/json" if kind == "json" else "text/event-stream"
            self.answer(200, media, chain([b"data: " * (kind == "sse")], FLOODS[rest[1]]()), rest[0])

    def reply_to(self, message):
        """As a server whose one tool returns its arguments as its result."""
        about = {"name": "echo", "version": "1"}
        results = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about},
            "tools/list": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
            "tools/call": message.get("params", {}).get("arguments"),
        }
        return {"jsonrpc": "2.0", "id": message.get("id"), "result": results.get(message["method"], {})}

    def answer(self, status, media, chunks, encoding="plain"):
        self.send_response(status)
        self.send_header("Content-Type", media)
        if encoding != "plain":
            self.send_header("Content-Encoding", encoding)
        self.end_headers()
        packer = zlib.compressobj(wbits=31)
        with suppress(OSError):
            for chunk in chunks:
                self.wfile.write(chunk if encoding == "plain" else packer.compress(chunk))
            self.wfile.write(b"" if encoding == "plain" else packer.flush())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    flood, descriptor, folder = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Path(folder, f"{os.getpid()}.pid").touch()
    with suppress(OSError):
        for chunk in FLOODS[flood]():
            os.write(int(descriptor), chunk)
    signal.pause()
