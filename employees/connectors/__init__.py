"""MCP servers that an admin has registered, and their tools."""
