"""The tools that every chat and the MCP server have. Each module here lists some in `TOOLS`."""

from more_itertools import duplicates_everseen

from alembic_client.modules import collect
from employees.tools.base import Tool

TOOLS: tuple[Tool, ...] = tuple(tool for tools in collect(__name__, "TOOLS") for tool in tools)
if taken := list(duplicates_everseen(tool.name for tool in TOOLS)):
    raise ValueError(f"Two built-in tools are named {taken[0]}.")
