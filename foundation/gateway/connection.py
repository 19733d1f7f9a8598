"""One call's connection."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from foundation.gateway.failures import NotBilled

if TYPE_CHECKING:
    import httpx2

_ID_HEADERS = ("request-id", "x-request-id", "x-amzn-requestid")


class Connection:
    """Another thread can cut it, since nothing else ends a read from a provider that is silent."""

    def __init__(self, on_request_id: Callable[[str], None] = lambda ident: None) -> None:
        self.on_request_id = on_request_id
        self.was_used = False
        self._socket: socket.socket | None = None

    def open_client(self) -> "httpx2.Client":
        """Open an HTTP client for one call.

        It is new each time: on a kept connection that had gone stale, a call would look maybe billed.
        """
        import httpx2

        hooks: dict[str, Any] = {"request": [self._follow], "response": [self._note_response]}
        try:
            return httpx2.Client(
                verify=_certificates(),
                event_hooks=hooks,
                timeout=httpx2.Timeout(300, connect=10),
                follow_redirects=True,
            )
        except OSError as error:
            raise NotBilled(f"The certificates can't be read: {error}. Check SSL_CERT_FILE.") from None

    def _follow(self, request: "httpx2.Request") -> None:
        self.was_used, request.extensions["trace"] = True, self._note_socket

    def _note_socket(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            # A duplicate, since TLS takes the first one over.
            self._socket = info["return_value"].get_extra_info("socket").dup()

    def _note_response(self, response: "httpx2.Response") -> None:
        if ident := next(filter(None, map(response.headers.get, _ID_HEADERS)), None):
            self.on_request_id(ident)

    def cut(self) -> None:
        with suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._socket:
            self._socket.close()


@cache
def _certificates() -> ssl.SSLContext:
    """Return the TLS context, with its certificates loaded only once.

    Loading them takes longer than the rest of a call's set-up.
    """
    import httpx2

    return httpx2.create_ssl_context()
