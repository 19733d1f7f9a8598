"""Tools for conversations and the MCP server. A plugin needs only these two names."""

from employees.tools.base import Tool, ToolContext

__all__ = ["Tool", "ToolContext"]
