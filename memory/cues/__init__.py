"""When a record matters to a coding agent, and whether it is pinned to the brief."""
