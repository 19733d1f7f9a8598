"""What a person's own coding agent and laptop use: MCP, the AGENTS.md block and the client."""
