"""Who may read. A space is what the `agent` key names."""
