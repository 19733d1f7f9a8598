"""Where an import's sessions go: this installation's database, or a team's server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from alembic_client.histories.locating import Locator
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from alembic_client.histories.report import StoredCount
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


class Destination(ABC):
    """Takes sessions in source order, and passes their turns on in batches. A preview only counts them."""

    def __init__(self, *, space: str, write: bool) -> None:
        self.space, self.write = check_name(space, field="agent"), write
        self._parts: list[SessionPart] = []
        self._turns = self._characters = 0
        self.is_private: bool | None = None
        """None until that is known."""

    def add(self, session: MaskedSession) -> StoredCount:
        outcome = StoredCount()
        for key, reason in session.disowned.items():
            self._part_of(session, outcome, 0).disowned[key] = reason
        for turn in session.turns:
            self._part_of(session, outcome, turn.size).turns.append(turn)
        return outcome

    def _part_of(self, session: MaskedSession, outcome: StoredCount, size: int) -> SessionPart:
        """The part that has room for one more turn."""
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

    def recall_files(self) -> dict[str, Any]:
        """The counts of the files that were imported whole before, by their digests."""
        return {}

    def remember_files(self, outcomes: Mapping[str, Any]) -> None:  # noqa: B027 (remembering is optional)
        pass

    def find_titles(self, idents: Iterable[str]) -> dict[str, str]:
        return {}

    def load_known(self) -> KnownFolders:
        return KnownFolders()

    def settle_projects(self, unread: Iterable[str] = (), locator: Locator | None = None) -> None:  # noqa: B027
        """At the end. `unread` are the ids of sessions whose files were known, and so were not read."""
