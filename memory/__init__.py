"""Five append-only stores of typed records, scoped by agent."""
