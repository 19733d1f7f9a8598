"""What `alembic hook` needs of the data folder. It sets up no Django, which would take most of a hook's time."""

import os
import sqlite3
from collections.abc import Collection

from alembic_client.copy import Copy, Entry
from alembic_client.laptop import find_home

_LATEST = "SELECT id, stamp FROM memory_change ORDER BY id DESC LIMIT 1"
_UNKNOWN = "unknown"
"""No copy has this mark, so `alembic sync` is run, which also upgrades a store that lacks the table."""


class Folder:
    def read_mark(self) -> str | None:
        """Return the mark of the latest change, or None if there is no database yet."""
        if url := os.environ.get("ALEMBIC_DATABASE_URL", "").strip():
            return _read_postgresql(url)
        if not (path := find_home() / "alembic.sqlite3").exists():
            return None
        try:
            return _as_mark(sqlite3.connect(path).execute(_LATEST).fetchone())
        except sqlite3.Error:
            return _UNKNOWN

    def find_by_meaning(self, copy: Copy, projects: Collection[int], request: str) -> Entry | None:
        if os.environ.get("ALEMBIC_EMBEDDING_MODEL", "").lower() == "off":
            return None
        from coding_agents.meaning import find_by_meaning

        return find_by_meaning(copy, projects, request)


def _read_postgresql(url: str) -> str:
    import psycopg

    try:
        with psycopg.connect(url, connect_timeout=2) as connection:
            return _as_mark(connection.execute(_LATEST).fetchone())
    except psycopg.Error:
        return _UNKNOWN


def _as_mark(row: tuple[int, str] | None) -> str:
    key, stamp = row or (0, "")
    return f"{key}-{stamp}"
