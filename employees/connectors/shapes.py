from typing import Any

from typing_extensions import TypedDict

from alembic_client.times import format_time
from employees.connectors.models import McpServer, fingerprint
from employees.services import list_employees


class ConnectorToolOut(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    fingerprint: str
    read_only_hint: bool
    allowed: bool
    changed: bool
    """Since an admin allowed it."""


class ConnectorOut(TypedDict):
    name: str
    transport: str
    target: str
    error: str | None
    needs_sign_in: bool
    signed_in_by: str | None
    """The admin who last signed in by OAuth. Everyone who uses the connector acts as the account that they chose."""
    checked_at: str
    employees: list[str]
    tools: list[ConnectorToolOut]


def connector_out(server: McpServer) -> ConnectorOut:
    grant = getattr(server, "grant", None)
    return {
        "name": server.name,
        "transport": server.transport,
        "target": server.target,
        "error": server.error or None,
        "needs_sign_in": server.needs_sign_in,
        "signed_in_by": (grant and grant.signed_in_by) or None,
        "checked_at": format_time(server.checked_at),
        "employees": [
            slug
            for slug, declared in list_employees().values_list("slug", "file__connectors")
            if any(one["name"].lower() == server.name for one in declared or ())
        ],
        "tools": [
            {
                "name": tool["name"],
                "description": tool["description"],
                "input_schema": tool["input_schema"],
                "fingerprint": fingerprint(tool),
                "read_only_hint": tool["read_only"],
                "allowed": (is_allowed := server.allows(tool["name"])),
                "changed": tool["name"] in server.allowed and not is_allowed,
            }
            for tool in server.tools
            if "fault" not in tool
        ],
    }
