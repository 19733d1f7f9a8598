"""What the gateway asks of a provider. Each module in `providers/` is one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import Any

from alembic_client.errors import Conflict
from alembic_client.modules import collect
from foundation.gateway.connection import Connection
from foundation.gateway.messages import Reply, Request
from foundation.gateway.tools import make_portable

Json = Mapping[str, Any]
OnText = Callable[[str], None]


@dataclass(frozen=True)
class Served:
    """A model as its provider lists it. None is for what the list doesn't say."""

    name: str
    window: int | None = None
    max_output: int | None = None
    efforts: list[str] | None = None
    is_active: bool = True


class Provider(ABC):
    """The base class of a model provider. Its methods get a model's name without the prefix."""

    prefix: str
    """The start of its models' names. The longest prefix that fits wins."""
    label = "The provider"
    catalogue = ""
    """Its id in the price library."""
    sdk = ""
    """A module that is slow to import, which a worker loads ahead and a dry run never does."""
    max_tools: int | None = None

    @abstractmethod
    def check_setup(self) -> None:
        """Raise a Conflict that says what to install or set, if the provider isn't ready.

        It uses no network.
        """

    def check_name(self, model: str) -> None:  # noqa: B027 (most providers can't tell)
        """Raise a Conflict if the model is certainly another provider's, which must not get the request."""

    @abstractmethod
    def encode(self, request: Request) -> dict[str, Any]:
        """Return the request's body, which the dry run shows. The same request must give the same bytes."""

    @abstractmethod
    def send(self, request: Request, on_text: OnText, line: Connection) -> Json:
        """Send exactly once, and return the whole reply as JSON, or raise NotBilled or MaybeBilled.

        `on_text` hears every event, with "" for those that bring no text, and may raise to stop the call.
        """

    @abstractmethod
    def decode(self, reply: Json) -> Reply:
        """Read a reply from what `send` returned, perhaps in an earlier release."""

    def list_models(self) -> list[Served]:
        """Ask the provider for its models, which is free. Raises as `send` does."""
        return []

    def find_efforts(self, model: str) -> tuple[str, ...] | None:
        """The efforts that a model takes, going by its name. None if the name doesn't tell."""
        return None

    def may_cut(self, model: str) -> bool:
        """Whether a server of this model may shorten a long prompt, where its makers would refuse it."""
        return False

    def find_factors(self, model: str) -> tuple[Decimal, Decimal]:
        """What its list price is multiplied by here, and the most that a reply's `price_factor` can add to that."""
        return Decimal(1), Decimal(1)

    @property
    def is_set_up(self) -> bool:
        try:
            self.check_setup()
        except Conflict:
            return False
        return True


def read_secret(variable: str) -> str:
    secret = os.environ.get(variable, "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise Conflict(f"{variable} holds characters that no key has. Copy it again.")
    return secret


@cache
def list_providers() -> list[Provider]:
    return sorted(collect("foundation.gateway.providers", "PROVIDER"), key=lambda one: len(one.prefix))


def find_provider(model: str) -> tuple[Provider, str]:
    """Return a model's provider, and the model's name at that provider."""
    provider = next(one for one in reversed(list_providers()) if model.lower().startswith(one.prefix))
    return provider, model[len(provider.prefix) :]


def check_provider(model: str) -> None:
    provider, name = find_provider(model)
    provider.check_name(name)
    provider.check_setup()


def address(request: Request) -> tuple[Provider, Request]:
    provider, name = find_provider(request.model)
    return provider, make_portable(replace(request, model=name))


def encode(request: Request) -> dict[str, Any]:
    provider, addressed = address(request)
    return provider.encode(addressed)
