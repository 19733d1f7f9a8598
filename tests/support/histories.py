"""Made-up histories of the agents beyond Claude Code, and ways to see what became of them."""

import sqlite3
from datetime import timedelta

from alembic_client.files.inputs import walk
from alembic_client.histories.discovery import find_sources
from alembic_client.histories.reading import read_source
from alembic_client.progress import no_progress
from memory.models import Record
from tests.support.factories import DATA, START


def open_agents_database(path, name):
    """As its agent holds it: open, and with everything still in the log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None, timeout=0)
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF"
    )
    connection.executescript((DATA / "databases" / f"{name}.sql").read_text(encoding="utf-8"))
    return connection


def write_database(path, name, changes=""):
    connection = open_agents_database(path, name)
    connection.executescript(changes)
    connection.close()
    return path


def insert(connection, table, **values):
    marks = ", ".join("?" * len(values))
    connection.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", list(values.values()))


def _at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def copilot_events(*events, session="c1", start=0):
    """Each is a type and its data, and perhaps more keys for the line."""
    context = {
        "cwd": "/srv/bakery",
        "branch": "ovens",
        "repository": "acme/bakery",
        "repositoryHost": "github.com",
    }
    return [
        {"type": kind, "data": data, "id": f"e{number}", "timestamp": _at(number or start), **dict(*more)}
        for number, (kind, data, *more) in enumerate(
            [("session.start", {"sessionId": session, "context": context}), *events]
        )
    ]


def pi_entries(*entries, session="p1", start=0, **header):
    """Each is a message, or an entry with a `type` of its own."""
    return [{"type": "session", "id": session, "timestamp": _at(start), "cwd": "/srv/bakery", **header}] + [
        {"id": f"e{number}", "parentId": None, "timestamp": _at(number)}
        | (one if "type" in one else {"type": "message", "message": one})
        for number, one in enumerate(entries, 1)
    ]


def said(**filters):
    """The stored turns, with `>` before a person's."""
    records = Record.objects.filter(**filters).order_by("id")
    return [("> " if record.data["role"] == "user" else "") + record.text for record in records]


def read_first(path):
    _, sources = find_sources(walk(path), None, {}, no_progress)
    return next(history for source in sources for history in list(read_source(source, int)))


def deeds(path):
    """The first session's actions, each as its tool, input and error."""
    return [(deed.tool, deed.input, deed.error) for turn in read_first(path).turns for deed in turn.actions]
