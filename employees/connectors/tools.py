"""A connector's tools, as a turn gets them."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from employees.connectors.client import Address, use_tool
from employees.connectors.models import McpServer
from employees.core.definition import Definition
from employees.tools.base import Tool
from foundation.db import release_connection
from foundation.vault import unlock

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ConnectorTool(Tool):
    server: McpServer
    own_name: str
    """Its name on the server."""


def open_address(server: McpServer) -> Address:
    return Address(**unlock(server.locked))


def list_connector_tools(definition: Definition) -> list[ConnectorTool]:
    """List an employee's connector tools as each server last gave them, so that no prompt starts a server."""
    taken = {one.name.lower(): one.tools for one in definition.connectors}
    servers = McpServer.objects.filter(name__in=taken).order_by("name") if taken else ()
    return [
        _as_tool(server, listed)
        for server in servers
        for listed in server.tools
        if (some := taken[server.name]) is None or listed["name"] in some
    ]


def keep_usable(connector: str, listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out tools with a bad schema or another's name, for which a provider would refuse the whole request."""
    from jsonschema import SchemaError

    kept: dict[str, dict[str, Any]] = {}
    for one in listed:
        try:
            tool = _as_tool(McpServer(name=connector), one)
            if tool.name in kept or tool.definition["input_schema"].keys() & {"oneOf", "anyOf", "allOf"}:
                raise ValueError("providers take neither two tools of one name nor a choice of inputs")
            kept[tool.name] = one
        except (ValueError, SchemaError) as error:
            logger.warning("The tool %r of %s is left out: %.100r", one["name"], connector, str(error))
    return list(kept.values())


def _as_tool(server: McpServer, listed: dict[str, Any]) -> ConnectorTool:
    def run(_: object, given: dict[str, Any]) -> str:
        release_connection()
        return use_tool(open_address(server), listed["name"], given)

    name = re.sub(r"[^\w-]", "_", f"{server.name}__{listed['name']}", flags=re.ASCII)[:64]
    return ConnectorTool(
        name, listed["description"], listed["input_schema"], run, server=server, own_name=listed["name"]
    )
