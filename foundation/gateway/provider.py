"""What the gateway asks of a provider. Each module in `providers/` is one."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from foundation.core.modules import collect
from foundation.gateway.messages import Reply, Request

if TYPE_CHECKING:
    import httpx2


class NotBilled(Exception):
    """The request never left, or the provider turned it away."""

    def __init__(
        self, message: str, *, transient: bool = False, retry_after: float = 0, too_long: bool = False
    ) -> None:
        super().__init__(message)
        self.transient, self.retry_after, self.too_long = transient, retry_after, too_long


class MaybeBilled(Exception):
    """The provider may have started work. Such a call is never sent again by itself."""


class Line:
    """A call's socket, which another thread can cut. Nothing else ends a read from a provider that is silent."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None

    def follow(self, request: "httpx2.Request") -> None:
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


class Provider(ABC):
    prefix: str
    """The start of its models' names. The longest prefix that fits wins."""
    sdk: str = ""
    """A module that is slow to import, which a worker loads ahead and a dry run never does."""

    @abstractmethod
    def require_key(self) -> str:
        """Raises a Conflict that says which variable to set."""

    @abstractmethod
    def encode(self, request: Request) -> dict[str, Any]:
        """The body, which the dry run shows. The same request must give the same bytes."""

    @abstractmethod
    def send(
        self, body: Mapping[str, Any], *, key: str, on_text: Callable[[str], None], line: Line
    ) -> Mapping[str, Any]:
        """Send exactly once, and return the whole reply as JSON, or raise NotBilled or MaybeBilled.

        `on_text` hears every event, with "" for those that bring no text, and may raise to stop the call.
        """

    @abstractmethod
    def decode(self, reply: Mapping[str, Any]) -> Reply:
        """What `send` returned, perhaps in an earlier release."""


@cache
def list_providers() -> list[Provider]:
    return sorted(collect("foundation.gateway.providers", "PROVIDER"), key=lambda one: -len(one.prefix))


def find_provider(model: str) -> Provider:
    return next(one for one in list_providers() if model.startswith(one.prefix))


def encode(request: Request) -> dict[str, Any]:
    return find_provider(request.model).encode(request)
