"""Catching the browser that a provider sends back to this machine."""

import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from alembic_client.errors import Conflict
from employees.connectors.signin import LIFETIME_SECONDS, read_state


class RedirectCatcher(HTTPServer):
    timeout = 1

    def __init__(self, port: int) -> None:
        self.state = self.caught = ""
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise Conflict(f"Port {port} can't be used: {error.strerror}. Give --port or --paste.") from None

    def wait_for(self, state: str) -> str:
        self.state, deadline = state, time.monotonic() + LIFETIME_SECONDS
        while not self.caught and time.monotonic() < deadline:
            self.handle_request()
        return self.caught


class _Handler(BaseHTTPRequestHandler):
    server: RedirectCatcher
    timeout = 2  # Browsers open spare connections, and send nothing on them.

    def do_GET(self) -> None:
        if read_state(self.path) != self.server.state:
            self.send_error(404)
            return
        self.server.caught = self.path
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this tab. The terminal says whether the sign-in worked.")

    def log_message(self, *_: Any) -> None:
        """The address holds the code."""
