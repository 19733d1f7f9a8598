"""The one module that talks to the Messages API. It sends each request exactly once."""

import os
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import Any

import anthropic
import httpx2

from foundation.core.text import clean, shorten, storable
from foundation.gateway.failures import MaybeBilled, NotBilled
from foundation.gateway.messages import Message, Request

DEFAULT_URL = "https://api.anthropic.com"
TIMEOUT = anthropic.Timeout(300, connect=10)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.UnsupportedProtocol)
# Loading them takes longer than the rest of a call's set-up.
_certificates = cache(httpx2.create_ssl_context)


class Line:
    """A call's socket, which another thread can cut. Nothing else ends a read from a provider that is silent."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None

    def follow(self, request: httpx2.Request) -> None:
        request.extensions["trace"] = self._note

    def _note(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            # A duplicate, since TLS takes the first one over.
            self._socket = info["return_value"].get_extra_info("socket").dup()

    def cut(self) -> None:
        with suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._socket:
            self._socket.close()


def send(request: Request, *, api_key: str, on_text: Callable[[str], None], line: Line) -> Message:
    """Stream one reply. `on_text` hears every event, with "" for those that bring no text."""
    options = {key: value for key, value in request.items() if key != "stream"}
    try:
        with closing(line), _client(api_key, line) as client, client.messages.stream(**options) as stream:
            finished = False
            for event in stream:
                on_text(event.text if event.type == "text" else "")
                finished = event.type == "message_delta" or finished
            # A stream that closes early raises nothing.
            if not finished or stream.current_message_snapshot.stop_reason is None:
                raise MaybeBilled("The provider's reply ended before it was complete.")
            message: Message = storable(stream.current_message_snapshot.to_dict(mode="json", warnings=False))
            return message
    except anthropic.APIStatusError as error:
        raise _from_status(error, api_key) from None
    except anthropic.APIConnectionError as error:
        if isinstance(error.__cause__, _NEVER_SENT):
            reason = "The provider could not be reached. Check the network and ANTHROPIC_BASE_URL."
            raise NotBilled(reason, transient=True) from None
        raise MaybeBilled("The connection to the provider timed out or broke.") from None


def _client(api_key: str, line: Line) -> anthropic.Anthropic:
    """A new client each time: on a kept connection that had gone stale, a call would look maybe billed."""
    base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or DEFAULT_URL
    try:
        http = anthropic.DefaultHttpxClient(verify=_certificates(), event_hooks={"request": [line.follow]})
        return anthropic.Anthropic(
            api_key=api_key, base_url=base_url, max_retries=0, timeout=TIMEOUT, http_client=http
        )
    except (httpx2.InvalidURL, ValueError):
        raise NotBilled("ANTHROPIC_BASE_URL is not a usable URL.") from None
    except OSError as error:
        raise NotBilled(f"The certificates can't be read: {error}. Check SSL_CERT_FILE.") from None


def _from_status(error: anthropic.APIStatusError, api_key: str) -> Exception:
    status = error.status_code
    body = error.body.get("error") if isinstance(error.body, dict) else None
    said = str(body.get("message", "")) if isinstance(body, dict) else ""
    said = shorten(clean(said).replace(api_key, "[the key]"), 300).rstrip(".")
    detail = f": {said}." if said else "."
    if status in (429, 529):
        after = error.response.headers.get("retry-after", "")
        wait = float(after) if after.isdecimal() else 0
        return NotBilled(f"The provider is busy ({status}){detail}", transient=True, retry_after=wait)
    if 400 <= status < 500 and status != 408:
        advice = " Check ANTHROPIC_API_KEY." if status == 401 else ""
        return NotBilled(f"The provider refused the request ({status}){detail}{advice}")
    when = "during its reply" if status == 200 else f"({status})"
    return MaybeBilled(f"The provider failed {when}{detail}")
