import os
from abc import abstractmethod
from dataclasses import replace
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

from alembic_client.errors import Conflict
from foundation.gateway.messages import Request
from foundation.gateway.provider import Served
from foundation.gateway.providers.anthropic import MessagesApi, encode_request

# The SDK's own, which it would add to the body. A dry run shows it without importing the SDK.
API_VERSION = "2026-10-21"


class CloudApi(MessagesApi):
    """The Messages API as a cloud serves it: the model is named in the address, and credentials are the cloud's."""

    needs_module: str
    needs_variables: tuple[tuple[str, ...], ...]
    """One of each group."""
    busy_statuses = (503,)

    def check_setup(self) -> None:
        extra = self.prefix.removesuffix(":")
        try:
            is_installed = find_spec(self.needs_module) is not None
        except ImportError:
            is_installed = False
        if not is_installed:
            raise Conflict(
                f"{self.label} needs the extra `{extra}`. Install Alembic again from its folder, "
                f"with `uv tool install '.[{extra}]'` or `pip install '.[{extra}]'`."
            )
        for names in self.needs_variables:
            if not any(os.environ.get(name, "").strip() for name in names):
                raise Conflict(f"{self.label} needs {names[0]}. Set it and start again.")

    @abstractmethod
    def connect(self, **options: Any) -> Any: ...

    def encode(self, request: Request) -> dict[str, Any]:
        """Return the request's body without a schema for the reply, which only some regions and models take.

        The prompt states its shape too.
        """
        body = encode_request(replace(request, reply_schema=None)) | {"anthropic_version": API_VERSION}
        return {name: value for name, value in body.items() if name != "model"}

    def list_models(self) -> list[Served]:
        return []

    def find_factors(self, model: str) -> tuple[Decimal, Decimal]:
        return Decimal(1), Decimal(1)
