"""What employees reach: a connector and a team's chat."""

import json
import sys
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Desk:
    """`mcp_server.py`, and what it has been asked."""

    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, "-I", str(Path(__file__).with_name("mcp_server.py")), str(folder)]
        self.describe("It helps.")
        (folder / "calls").touch()

    def describe(self, text):
        (self.folder / "description").write_text(text)

    def add(self, run, *allowed, flags=()):
        return run(
            "connector",
            "add",
            "desk",
            *(f"--allow={one}" for one in allowed),
            *flags,
            "--json",
            "--",
            *self.command,
        )

    @property
    def calls(self):
        return (self.folder / "calls").read_text().split()


class TeamChat(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.posts, self.statuses = (
            f"http://127.0.0.1:{self.server_port}/hooks/T0KENINPATH",
            [],
            deque(),
        )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _show_post(path, post, size):
    """What a channel would show. The path says whether this is Slack, Teams or Mattermost."""
    if path.startswith("/services/"):
        return post["text"]
    if path.startswith("/hooks/"):
        is_safe = post.get("props", {}).get("unsafe_links") == "true"  # `unfurl_links` means nothing there.
        return post["text"] + ("" if is_safe else "[The server fetched every link.]")
    [attachment] = post["attachments"]
    kinds = (post["type"], attachment["contentType"], attachment["content"]["type"])
    if size > 28_000 or kinds != ("message", "application/vnd.microsoft.card.adaptive", "AdaptiveCard"):
        raise ValueError
    return "\n".join(block["text"] for block in attachment["content"]["body"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self.server.posts.append(_show_post(self.path, json.loads(body), len(body)))
            self.send_response(self.server.statuses.popleft() if self.server.statuses else 200)
        except (KeyError, ValueError):
            self.send_response(400)
        self.send_header("Location", self.server.url + "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
