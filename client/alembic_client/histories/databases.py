"""What the readers of agents' SQLite databases share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from alembic_client.files.sqlite import Database
from alembic_client.histories.history import History

OnBadRow = Callable[[str], None]


@dataclass(frozen=True)
class DatabaseFormat:
    name: str
    label: str
    columns: Mapping[str, set[str]]
    """By table, those that it can't be read without."""
    sessions: str
    """A query for each session's `id`, oldest first."""
    read: Callable[[Database, object, OnBadRow], History]
    """Reads the session with that id."""
    rank: int = 100

    def recognises(self, database: Database) -> bool:
        return all(needed <= database.list_columns(table) for table, needed in self.columns.items())
