"""Finding, reading and masking coding agents' histories, and handing them to a store or a server."""
