"""Wiring alone: settings, addresses, the table of jobs, the API root, the command line and the launcher."""

from alembic_site import moved

moved.install()
