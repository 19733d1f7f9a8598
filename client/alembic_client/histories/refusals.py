"""Files that Alembic knows and doesn't read, so that it can say what they are."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from alembic_client.errors import Invalid
from alembic_client.files.sqlite import LOG_OPENINGS
from alembic_client.histories.history import Entry, as_list, as_object, as_text, text_pieces

AIDERS_FILE = ".aider.chat.history.md"


class Refused(Invalid):
    pass


class _Kind(NamedTuple):
    message: str
    fits: Callable[[Entry], object] = lambda entry: False
    tables: tuple[str, ...] = ()
    openings: tuple[bytes, ...] = ()


def _unread(agent: str) -> str:
    return f"It is a history from {agent}, which Alembic can't read. Leave it out of the import."


def _export(agent: str, database: str) -> str:
    return (
        f"It is an export from {agent}, which Alembic doesn't read. Import its database, {database}, instead."
    )


def _is_clines(entry: Entry) -> bool:
    """Say whether a file is Cline's, which keeps each task twice: as it was shown, and as it was sent."""
    if "ts" in entry and ("say" in entry or "ask" in entry):
        return True
    pieces = text_pieces(entry.get("content"), "text") if entry.get("role") == "user" else []
    return any(piece.startswith("<environment_details>") for piece in pieces)


_KINDS = (
    _Kind(
        "It is only the list of a Claude.ai export's files. "
        "Download conversations-000.zip from its link in there, and any that follow it, and import those.",
        lambda e: any("export_url" in as_object(one) for one in as_list(e.get("data_files"))),
    ),
    _Kind(_unread("Qwen Code"), lambda e: "sessionId" in e and "parts" in as_object(e.get("message"))),
    _Kind(
        _unread("Kiro"),
        lambda e: "version" in e and e.get("kind") in ("Prompt", "AssistantMessage", "ToolResults"),
        tables=("conversations_v2",),
    ),
    _Kind(_unread("Mistral Vibe"), lambda e: "role" in e and "injected" in e),
    _Kind(_unread("Aider"), openings=(b"# aider chat started at",)),
    _Kind(
        "It is a database from Cursor, which Alembic doesn't read. Import ~/.cursor/projects instead.",
        tables=("cursorDiskKV", "blobs"),
    ),
    _Kind(_unread("Cline"), _is_clines),
    _Kind(_export("Hermes Agent", "state.db"), lambda e: {"messages", "source", "started_at"} <= e.keys()),
    _Kind(
        _export("OpenCode", "opencode.db"),
        lambda e: "messages" in e and as_text(as_object(e.get("info")).get("id")).startswith("ses_"),
    ),
    _Kind(
        "It is only the log of a SQLite database. Give it together with its database.", openings=LOG_OPENINGS
    ),
)


def check_entry(entry: Entry) -> None:
    _refuse(lambda kind: kind.fits(entry))


def check_tables(tables: Collection[str]) -> None:
    _refuse(lambda kind: any(table in tables for table in kind.tables))


def check_opening(opening: bytes) -> None:
    _refuse(lambda kind: opening.lstrip(b"\xef\xbb\xbf\r\n ").startswith(kind.openings))


def _refuse(fits: Callable[[_Kind], object]) -> None:
    if kind := next(filter(fits, _KINDS), None):
        raise Refused(kind.message)
