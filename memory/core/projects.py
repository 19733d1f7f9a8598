"""The names that the migration `0009_guess_projects` imports, which is released and so can't be edited."""

from alembic_client.projects import KnownFolders, Repository, read_name

__all__ = ["KnownFolders", "Repository", "read_name"]
