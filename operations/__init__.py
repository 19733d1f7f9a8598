"""Running an installation: its database, backups, erasure, the sweeper, health and the demo."""
