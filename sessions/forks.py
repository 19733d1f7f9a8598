"""A fork of a fork names only its parent's copy of a prompt, so the original is known by its time and its words."""

from collections.abc import Container, Sequence
from datetime import datetime

from alembic_client.histories.destination import SessionPart
from alembic_client.histories.masking import MaskedSession, MaskedTurn
from alembic_client.names import ERASED
from memory import storage


class Twins:
    def __init__(self, space: str) -> None:
        self.space = space
        self._said: dict[int, tuple[str, bool]] = {}
        """By the hash of a time and a text, their session, and whether that is a fork."""

    def look_up(self, parts: Sequence[SessionPart], known: Container[str]) -> None:
        if not (any(part.session.parent for part in parts) or storage.has_forks(self.space)):
            return
        times = {
            turn.at for part in parts for turn in part.turns if _may_be_one(turn) and turn.key not in known
        }
        rows = storage.find_said_at(self.space, times)
        sessions = storage.find_sessions(self.space, {ident for *_, ident in rows})
        for at, text, ident in rows:
            if ident in sessions:
                self._said[_key(at, text)] = ident, bool(sessions[ident].parent)

    def add(self, session: MaskedSession, turn: MaskedTurn) -> None:
        if _may_be_one(turn):
            self._said[_key(turn.at, turn.text)] = session.id, bool(session.parent)

    def find(self, session: MaskedSession, turn: MaskedTurn) -> str:
        """The text that another session has for this turn, or ""."""
        for text in (turn.text, ERASED) if _may_be_one(turn) else ():
            ident, is_fork = self._said.get(_key(turn.at, text), (session.id, False))
            if ident != session.id and (is_fork or session.parent):
                return text
        return ""


def _may_be_one(turn: MaskedTurn) -> bool:
    return turn.role == "user" and not turn.at_inferred


def _key(at: datetime, text: str) -> int:
    return hash((at, text))
