"""Other agents' histories: reading them, masking their secrets, and importing each turn exactly once."""
