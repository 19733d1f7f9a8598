"""Where an import's sessions go: this installation's database, or a team's server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from alembic_client.histories.locating import Locator
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from alembic_client.histories.report import FileCount, StoredCount
from alembic_client.names import check_name
from alembic_client.projects import KnownFolders

# Small enough that no other writer waits long for SQLite's one lock.
BATCH_TURNS = 2000
BATCH_CHARACTERS = 1_500_000


@dataclass
class SessionPart:
    session: MaskedSession
    outcome: StoredCount
    turns: list[MaskedTurn] = field(default_factory=list)
    disowned: dict[str, str] = field(default_factory=dict)


@dataclass
class Earlier:
    files: dict[str, Any] = field(default_factory=dict)
    """The counts of the files that were imported whole, by their digests."""
    folders: KnownFolders = field(default_factory=KnownFolders)


class Destination(ABC):
    """A destination takes sessions in source order, and stores their turns in batches. A preview only counts them."""

    def __init__(self, *, space: str, write: bool) -> None:
        self.space, self.write = check_name(space, field="agent"), write
        self._parts: list[SessionPart] = []
        self._turns = self._characters = 0
        self.is_private: bool | None = None
        """None until that is known."""
        self.keep_days: int | None = None

    def add(self, session: MaskedSession) -> StoredCount:
        outcome = StoredCount()
        if not session.turns:  # A sender may bring only its facts.
            self._part_of(session, outcome, 0)
        for key, reason in session.disowned.items():
            self._part_of(session, outcome, 0).disowned[key] = reason
        for turn in session.turns:
            self._part_of(session, outcome, turn.size).turns.append(turn)
        return outcome

    def _part_of(self, session: MaskedSession, outcome: StoredCount, size: int) -> SessionPart:
        """Return the part that has room for one more turn."""
        if self._turns >= BATCH_TURNS or self._characters >= BATCH_CHARACTERS:
            self.flush()
        if not self._parts or self._parts[-1].session is not session:
            self._parts.append(SessionPart(session, outcome))
        self._turns += 1
        self._characters += size
        return self._parts[-1]

    def flush(self) -> None:
        parts, self._parts, self._turns, self._characters = self._parts, [], 0, 0
        if parts:
            self._store(parts)

    @abstractmethod
    def _store(self, parts: Sequence[SessionPart]) -> None:
        """Fill in each part's outcome."""

    @abstractmethod
    def begin(self, *, skip_known: bool) -> Earlier:
        """Return what earlier imports have learned. Their files are wanted only if `skip_known`."""

    @abstractmethod
    def finish(self, files: Sequence[FileCount], locator: Locator, *, remember: bool) -> dict[str, str]:
        """End the import. Return the stored titles of the sessions that the files name, by their ids."""
