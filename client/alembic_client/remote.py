"""A team's server, as a laptop reaches it through the REST API."""

from typing import Any
from urllib.parse import urlsplit

import httpx2
import orjson

from alembic_client import USER_AGENT
from alembic_client.errors import AlembicError, Conflict, Invalid
from alembic_client.laptop import find_connection
from alembic_client.text import shorten


class Unreachable(Conflict):
    """The server gave no answer, which is worth trying again later."""


class Refused(AlembicError):
    """The server understood the request, and said no."""


class Remote:
    def __init__(self, url: str, token: str = "") -> None:
        token = token or find_connection(url)["token"]
        if not (token and token.isascii() and token.isprintable()):
            raise Invalid("--server needs a token in ALEMBIC_TOKEN. Make one on the server's Connect page.")
        try:
            parts = urlsplit(url)
            self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
            self._client = httpx2.Client(
                base_url=f"{self.address}/api/v1", timeout=httpx2.Timeout(120, connect=10)
            )
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except (ValueError, httpx2.InvalidURL):
            is_usable = False
        if not is_usable:
            raise Invalid("--server must be the dashboard's address, starting with https:// or http://.")
        self._client.headers.update(
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "User-Agent": USER_AGENT}
        )

    def call(self, method: str, path: str, body: object = None) -> Any:
        try:
            response = self._client.request(
                method, path, content=None if body is None else orjson.dumps(body)
            )
        except httpx2.HTTPError as error:
            raise Unreachable(
                f"{self.address} can't be reached ({type(error).__name__}). Try again later."
            ) from None
        if response.status_code >= 500 or response.status_code == 429:
            raise Unreachable(f"{self.address} answered {response.status_code}. Try again later.")
        try:
            answer = response.json()
            if response.is_success:
                return answer
            refusal = Refused(f"{self.address} refused: {shorten(str(answer['detail']), 500)}")
            refusal.status = response.status_code
            raise refusal
        except (ValueError, LookupError, TypeError):
            raise Invalid(
                f"{self.address} answered {response.status_code}, and not as Alembic does. Check --server."
            ) from None
