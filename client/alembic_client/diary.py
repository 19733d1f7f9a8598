"""What a laptop remembers beside its copy: what each session was told, and what the server hasn't heard of yet."""

import json
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, TypedDict, TypeVar

from alembic_client.answers import Told, list_given
from alembic_client.copy import open_database

KEPT_SECONDS = 14 * 24 * 3600
MAX_REPORTS, MAX_GIVEN = 500, 5000
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS told (session TEXT PRIMARY KEY, at REAL, json TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS reports (id TEXT PRIMARY KEY, session TEXT, use TEXT, key INTEGER, at REAL);
    CREATE TABLE IF NOT EXISTS repositories (folder TEXT PRIMARY KEY, stamp INTEGER, json TEXT) WITHOUT ROWID;
"""
T = TypeVar("T")


class Report(TypedDict):
    """One use of a record. Nothing of the prompt or the call is in it."""

    id: str
    session: str
    use: str
    key: int
    at: float


class Diary:
    def __init__(self, path: str) -> None:
        self._connection = open_database(path, _SCHEMA, seconds=5)

    def update_told(self, sessions: list[str], work: Callable[[list[Told]], T]) -> T:
        """Let `work` change what these sessions were told, and return its result.

        It runs without a lock, so that a slow hook keeps no other waiting. If one has changed these sessions
        meanwhile, it runs again with the lock.
        """
        before = self._read_told(sessions)
        result, after = _apply(work, before)
        if after == before:
            return result
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            if (now := self._read_told(sessions)) != before:
                result, after = _apply(work, now)
            rows = [(session, time.time(), told) for session, told in zip(sessions, after, strict=True)]
            self._connection.executemany("REPLACE INTO told VALUES (?, ?, ?)", rows)
        return result

    def _read_told(self, sessions: list[str]) -> list[str]:
        query = "SELECT json FROM told WHERE session = ?"
        return [(self._connection.execute(query, [one]).fetchone() or ["{}"])[0] for one in sessions]

    def list_given(self) -> list[int]:
        """The records that recent sessions were given, of whose withdrawal they should hear."""
        given: dict[int, None] = {}
        for (told,) in self._connection.execute("SELECT json FROM told ORDER BY at DESC LIMIT 1000"):
            given |= dict.fromkeys(list_given(json.loads(told)))
        return list(given)[:MAX_GIVEN]

    def add_reports(self, session: str, uses: Iterable[tuple[str, int]]) -> None:
        rows = [(os.urandom(16).hex(), session, use, key, time.time()) for use, key in uses]
        self._connection.executemany("INSERT INTO reports VALUES (?, ?, ?, ?, ?)", rows)

    def list_reports(self) -> list[Report]:
        rows = self._connection.execute("SELECT * FROM reports ORDER BY rowid LIMIT ?", [MAX_REPORTS])
        return [
            Report(id=ident, session=session, use=use, key=key, at=at)
            for ident, session, use, key, at in rows
        ]

    def forget(self, reports: list[Report]) -> None:
        """Drop the reports that the server has taken, and the sessions that ended long ago."""
        if reports:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                self._connection.executemany("DELETE FROM reports WHERE id = :id", reports)
                self._connection.execute("DELETE FROM told WHERE at < ?", [time.time() - KEPT_SECONDS])

    def recall_repository(self, folder: str, stamp: int) -> Any:
        query = "SELECT json FROM repositories WHERE folder = ? AND stamp = ?"
        row = self._connection.execute(query, [ascii(folder), stamp]).fetchone()
        return row and json.loads(row[0])

    def note_repository(self, folder: str, stamp: int, found: object) -> None:
        row = [ascii(folder), stamp, json.dumps(found)]
        self._connection.execute("REPLACE INTO repositories VALUES (?, ?, ?)", row)


def _apply(work: Callable[[list[Told]], T], stored: list[str]) -> tuple[T, list[str]]:
    states = [json.loads(one) for one in stored]
    result = work(states)
    return result, [json.dumps({name: value for name, value in told.items() if value}) for told in states]
