"""The laptop's copy of the records that its person may read, with an index of their cues.

It is SQLite, so that a hook reads only the few rows that it needs, however many records there are.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NotRequired, TypedDict

from alembic_client.cues import commands, paths

MAX_AGE_SECONDS = 7 * 24 * 3600
TERMS_VERSION = 2
PIECE = 4
"""A cue of literal text is looked up by this many of its characters."""

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS records (
        key INTEGER PRIMARY KEY, project INTEGER, shelf TEXT, worth INTEGER, at TEXT, json TEXT
    );
    CREATE INDEX IF NOT EXISTS records_by_worth ON records (project, shelf, worth, at);
    CREATE TABLE IF NOT EXISTS cues (
        kind TEXT, piece TEXT, project INTEGER, key INTEGER, cue TEXT, PRIMARY KEY (kind, piece, project, key, cue)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS cues_by_record ON cues (key);
    CREATE TABLE IF NOT EXISTS terms (
        term TEXT, project INTEGER, key INTEGER, count INTEGER, PRIMARY KEY (term, project, key)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS terms_by_record ON terms (key);
    CREATE TABLE IF NOT EXISTS unasked (key INTEGER PRIMARY KEY, project INTEGER, model TEXT, vector BLOB);
"""
_ANY = "(SELECT value FROM json_each(?))"


class Cues(TypedDict, total=False):
    asks: list[str]
    commands: list[str]
    code: list[str]
    paths: list[str]
    errors: list[str]


class Entry(TypedDict):
    """A record as the copy holds it."""

    key: int
    id: str
    agent: str
    store: str
    project: int
    """0 if it is true everywhere."""
    at: str
    text: str
    details: list[str]
    """Its rationale, its steps and so on."""
    alternatives: list[str]
    line: str
    """What an agent is given."""
    when: Cues
    is_pinned: bool
    worth: int
    stops_plans: bool
    """It is a decision, and a person wrote or approved its asks."""
    is_groundless: bool
    """Its code is gone or was never merged, so only a prompt that bears on it brings it."""
    is_open: NotRequired[bool]
    """Everyone on the server may read it. An older server doesn't say."""
    written: NotRequired[list[str]]
    """What it quotes from a document of the repository."""


class Ending(TypedDict):
    """What a session is told of a record that it was given, and that no longer holds."""

    key: int
    line: str
    """Blank if the record was only handed over to its successor."""
    successor: int | None


class KnownProject(TypedDict):
    key: int
    name: str
    names: list[str]
    folders: list[str]
    """Those of the sessions whose project is known only from their folder."""
    roots: NotRequired[list[str]]
    """The main folders of its clones."""
    first_commit: NotRequired[str]


def digest_name(name: str) -> str:
    """Return what a laptop gets in place of a private name, so that only one who knows the name can find it."""
    from hashlib import sha256  # A hook in a known repository has no use for it.

    return sha256(name.casefold().encode(errors="replace")).hexdigest()


class Waiting(TypedDict):
    """What waits for one person."""

    claims: int
    sessions: dict[str, int]
    """By space, the fullest first."""


class Changes(TypedDict):
    """The server's answer to a sync. With no more than a cursor, nothing has changed."""

    cursor: str
    records: NotRequired[list[Entry]]
    dropped: NotRequired[list[int]]
    standing: NotRequired[list[int]]
    """Every key that stands. It comes in place of `dropped` where the server can't tell what the copy holds."""
    endings: NotRequired[list[Ending]]
    projects: NotRequired[list[KnownProject]]
    address: NotRequired[str]
    waiting: NotRequired[Waiting]
    is_partial: NotRequired[bool]
    """There were too many records to send in the time that a hook has."""


def open_database(path: str, schema: str, seconds: float = 1) -> sqlite3.Connection:
    """A database in which nothing that is deleted stays on the disk."""
    connection = sqlite3.connect(path, timeout=seconds, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
    if not connection.execute("PRAGMA user_version").fetchone()[0]:
        connection.executescript(f"PRAGMA journal_mode = WAL; {schema} PRAGMA user_version = 1")
    return connection


class Copy:
    def __init__(self, path: str = ":memory:") -> None:
        self._connection = open_database(path, _SCHEMA)

    def close(self) -> None:
        self._connection.close()

    def _select(self, query: str, *values: object) -> list[Any]:
        given = [json.dumps(list(one)) if isinstance(one, list | set | tuple) else one for one in values]
        return self._connection.execute(query, given).fetchall()

    def read_meta(self, name: str, default: Any = "") -> Any:
        rows = self._select("SELECT value FROM meta WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def write_meta(self, **meta: object) -> None:
        rows = [(name, json.dumps(value)) for name, value in meta.items()]
        self._connection.executemany("REPLACE INTO meta VALUES (?, ?)", rows)

    @property
    def is_fresh(self) -> bool:
        """A copy that has been out of touch for a week may hold what was withdrawn long ago."""
        return bool(0 <= time.time() + 60 - self.read_meta("synced_at", 0) < MAX_AGE_SECONDS)

    @property
    def version(self) -> int:
        return int(self.read_meta("version", 0))

    def count(self, projects: Collection[int] | None = None) -> int:
        if projects is None:
            return int(self._select("SELECT count(*) FROM records")[0][0])
        return int(self._select(f"SELECT count(*) FROM records WHERE project IN {_ANY}", projects)[0][0])

    def load(self, keys: Iterable[int]) -> dict[int, Entry]:
        rows = self._select(f"SELECT key, json FROM records WHERE key IN {_ANY}", list(keys))
        return {key: json.loads(entry) for key, entry in rows}

    def list_entries(self, projects: Collection[int]) -> list[Entry]:
        rows = self._select(f"SELECT json FROM records WHERE project IN {_ANY} ORDER BY key", projects)
        return [json.loads(entry) for (entry,) in rows]

    def list_standing(self, keys: Iterable[int]) -> set[int]:
        return {key for (key,) in self._select(f"SELECT key FROM records WHERE key IN {_ANY}", list(keys))}

    def list_best(self, project: int, shelf: str, limit: int) -> list[Entry]:
        """A shelf's records that have mattered most, and then its newest."""
        query = (
            "SELECT json FROM records WHERE project = ? AND shelf = ? ORDER BY worth DESC, at DESC LIMIT ?"
        )
        return [json.loads(entry) for (entry,) in self._select(query, project, shelf, limit)]

    def find_cues(
        self, kind: str, pieces: Collection[str], projects: Collection[int]
    ) -> list[tuple[int, str]]:
        """The keys and cues that may match, as far as their pieces tell."""
        query = f"SELECT key, cue FROM cues WHERE kind = ? AND piece IN {_ANY} AND +project IN {_ANY}"
        return self._select(query, kind, pieces, projects)

    def find_in_text(self, kind: str, text: str, projects: Collection[int]) -> list[tuple[int, str]]:
        pieces = {text[at : at + PIECE] for at in range(len(text) - PIECE + 1)}
        return self.find_cues(kind, ["", *(one for one in pieces if one.isascii())], projects)

    def find_terms(self, terms: Collection[str], projects: Collection[int]) -> list[tuple[str, int, int]]:
        """For each of the terms, the keys of the records that have it, and in how many of their parts."""
        query = f"SELECT term, key, count FROM terms WHERE term IN {_ANY} AND project IN {_ANY}"
        return self._select(query, terms, projects)

    def has_records_without_asks(self, projects: Collection[int] | None) -> bool:
        query = f"SELECT 1 FROM unasked WHERE ? OR project IN {_ANY} LIMIT 1"
        return bool(self._select(query, projects is None, list(projects or ())))

    def read_vectors(self, projects: Collection[int] | None, model: str) -> dict[int, bytes | None]:
        """The vectors of the records that have no asks, newest first. One that this model hasn't made is None."""
        query = f"SELECT key, iif(model = ?, vector, NULL) FROM unasked WHERE ? OR project IN {_ANY} ORDER BY -key"
        return dict(self._select(query, model, projects is None, list(projects or ())))

    def write_vectors(self, vectors: dict[int, bytes], model: str) -> None:
        rows = [(model, vector, key) for key, vector in vectors.items()]
        with self._connection:
            self._connection.execute("BEGIN")
            self._connection.executemany("UPDATE unasked SET model = ?, vector = ? WHERE key = ?", rows)

    def find_projects(self, name: str, folder: str) -> list[int]:
        """The keys of the projects that have or had this name, or else of one that was guessed from this folder."""
        projects: list[KnownProject] = self.read_meta("projects", [])
        named = [one["key"] for one in projects if name.casefold() in one["names"]]
        if not named:
            digest = digest_name(name)
            named = [one["key"] for one in projects if digest in one["names"]]
        return named or [one["key"] for one in projects if folder in one["folders"]][:1]

    def clear(self) -> None:
        """Forget every record and project, as when the token is no longer taken."""
        self.apply({"cursor": "", "standing": [], "endings": [], "projects": []})
        self.write_meta(synced_at=0)

    def apply(self, changes: Changes, *, asked_at: int | None = None) -> bool:
        """Take in the answer to a sync. Returns False if the copy has left the version `asked_at` meanwhile."""
        self._renew_terms()
        if changes.keys() == {"cursor"} and time.time() - self.read_meta("synced_at", 0) < 60:
            return True  # Most prompts end here, without a write.
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            if asked_at not in (None, self.version):
                return False
            dropped = set(changes.get("dropped", ()))
            if "standing" in changes:
                dropped = {key for (key,) in self._select("SELECT key FROM records")} - set(
                    changes["standing"]
                )
            held = self.load(entry["key"] for entry in changes.get("records", ()))
            fresh = [entry for entry in changes.get("records", ()) if entry != held.get(entry["key"])]
            if dropped or changes["cursor"] != self.read_meta("cursor"):
                self.write_meta(version=self.version + 1)
            for table in ("records", "cues", "terms", "unasked"):
                self._select(
                    f"DELETE FROM {table} WHERE key IN {_ANY}", dropped | {one["key"] for one in fresh}
                )
            for entry in fresh:
                self._insert(entry)
            meta = {name: changes.get(name) for name in ("cursor", "endings", "projects", "address")}
            self.write_meta(synced_at=time.time(), **{name: meta[name] for name in meta if name in changes})
        if "endings" in changes:  # So that the log of writes keeps nothing that was dropped.
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return True

    def _renew_terms(self) -> None:
        """Index the records again if another version of the program made their terms."""
        if self.read_meta("terms") != TERMS_VERSION:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                self._select("DELETE FROM terms")
                for (stored,) in self._select("SELECT json FROM records"):
                    self._insert_terms(json.loads(stored))
                self.write_meta(terms=TERMS_VERSION)

    def _insert(self, entry: Entry) -> None:
        key, project = entry["key"], entry["project"]
        row = (key, project, choose_shelf(entry), entry["worth"], entry["at"], json.dumps(entry))
        self._connection.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
        if not entry["is_groundless"]:
            cues = [(kind, piece, project, key, cue) for kind, piece, cue in _index_cues(entry["when"])]
            self._connection.executemany("REPLACE INTO cues VALUES (?, ?, ?, ?, ?)", cues)
        if "asks" not in entry["when"]:
            self._connection.execute("INSERT INTO unasked (key, project) VALUES (?, ?)", (key, project))
        self._insert_terms(entry)

    def _insert_terms(self, entry: Entry) -> None:
        from alembic_client.cues.words import count_terms  # Its stemmer is of no use to a tool call.

        terms = [(term, entry["project"], entry["key"], count) for term, count in count_terms(entry).items()]
        self._connection.executemany("INSERT INTO terms VALUES (?, ?, ?, ?)", terms)


def choose_shelf(entry: Entry) -> str:
    """Which part of the brief a record competes for. One that waits for a file or an error is in none."""
    when = entry["when"]
    if entry["is_groundless"]:
        return "none"
    if entry["is_pinned"]:
        return "pinned"
    wanted = [pattern for pattern in when.get("paths", ()) if not pattern.startswith("!")]
    if wanted and not any(pattern.removeprefix("**/").startswith("*") for pattern in wanted):
        return "local"
    is_fix = when.get("errors") and not (when.get("commands") or when.get("code"))
    return "fix" if is_fix and entry["store"] == "procedural" else entry["store"]


def _index_cues(when: Cues) -> Iterator[tuple[str, str, str]]:
    for cue in when.get("commands", ()):
        program = commands.name_program(cue.split()[0].partition("|")[0])
        yield "commands", "" if "*" in program or "?" in program else program, cue
    for cue in when.get("code", ()):
        yield "code", _choose_piece(cue), cue
    for cue in when.get("errors", ()):
        yield "errors", _choose_piece(cue.casefold()), cue.casefold()
    for cue in () if when.get("code") else when.get("paths", ()):
        if not cue.startswith("!"):
            yield "paths", paths.find_key(cue), cue


def _choose_piece(text: str) -> str:
    """The last piece, since texts such as the names of packages tend to start alike."""
    pieces = (text[at : at + PIECE] for at in range(len(text) - PIECE, -1, -1))
    return next((one for one in pieces if one.isascii() and one.isprintable()), "")
