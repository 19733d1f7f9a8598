"""Wiring alone: settings, addresses, the table of jobs, the API root, the command line and the launcher."""
