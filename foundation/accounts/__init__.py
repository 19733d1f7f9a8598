"""People, their roles, their links and their API tokens."""
