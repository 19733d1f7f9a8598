"""A connector's tools, as a turn gets them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from more_itertools import unique_everseen

from alembic_client.text import shorten
from employees.connectors.client import Address, use_tool
from employees.connectors.models import McpServer
from employees.core.definition import Definition
from employees.tools.base import Tool
from foundation.db import release_connection
from foundation.gateway.tools import make_alias
from foundation.vault import unlock


@dataclass(frozen=True, kw_only=True)
class ConnectorTool(Tool):
    server: McpServer
    own_name: str
    """Its name on the server."""


def open_address(server: McpServer) -> Address:
    return Address(**unlock(server.locked))


def list_connector_tools(definition: Definition) -> list[ConnectorTool]:
    """List an employee's connector tools as each server last gave them, so that no prompt starts a server."""
    return [
        _as_tool(server, listed, name)
        for server, name, listed in _list_taken(definition)
        if "fault" not in listed
    ]


def list_faults(definition: Definition) -> dict[str, str]:
    """Return why each of an employee's connector tools that can't be used can't, by its name."""
    return {name: listed["fault"] for _, name, listed in _list_taken(definition) if "fault" in listed}


def _list_taken(definition: Definition) -> Iterator[tuple[McpServer, str, dict[str, Any]]]:
    taken = {one.name.lower(): one.tools for one in definition.connectors}
    for server in McpServer.objects.filter(name__in=taken).order_by("name") if taken else ():
        names = set()
        for listed in server.tools:
            whole = f"{server.name}__{listed['name']}"
            name = re.sub(r"[^\w-]", "_", whole, flags=re.ASCII)[:64]
            names.add(name := make_alias(whole) if name in names else name)
            if (some := taken[server.name]) is None or listed["name"] in some:
                yield server, name, listed


def keep_usable(connector: str, listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Keep one tool of each name, and give a `fault` to any whose schema can't check a call."""
    from jsonschema import SchemaError

    kept = {one["name"]: one for one in unique_everseen(listed, lambda one: one["name"])}
    for name, one in kept.items():
        try:
            _as_tool(McpServer(name=connector), one, "it").definition  # noqa: B018
        except (ValueError, TypeError, SchemaError, RecursionError) as error:
            reason = error.message if isinstance(error, SchemaError) else str(error)
            kept[name] = one | {"fault": f"Its schema is not valid: {shorten(reason, 150)}."}
    return list(kept.values())


def _as_tool(server: McpServer, listed: dict[str, Any], name: str) -> ConnectorTool:
    def run(_: object, given: dict[str, Any]) -> str:
        release_connection()
        return use_tool(open_address(server), listed["name"], given)

    return ConnectorTool(
        name, listed["description"], listed["input_schema"], run, server=server, own_name=listed["name"]
    )
