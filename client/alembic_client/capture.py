"""Capture, as the hook sees it: leave a note that a session has stopped, and see that a sender is running."""

import os
import sqlite3
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic_client.laptop import find_home, log_failure


class Outbox:
    """The notes that wait for one agent and server. Each names a transcript, and stays until that has been sent."""

    def __init__(self, server: str, agent: str) -> None:
        name = uuid.uuid5(uuid.NAMESPACE_URL, f"{agent} {server}").hex
        self.folder = find_home() / "to-capture" / name

    def add(self, transcript: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write_whole(self.folder / os.urandom(16).hex(), os.fsencode(transcript))

    def list_notes(self) -> set[Path]:
        return set(self.folder.glob("*"))

    def write_whole(self, path: Path, content: bytes) -> None:
        """Write a file so that no reader, crash or full disk meets half of it."""
        draft = self.folder.with_suffix(f".{os.getpid()}")
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def lock(self, patience: float = 0) -> Iterator[bool]:
        """Try for the sender's lock, and say whether it was got.

        SQLite's lock works on every system, ends with its process, and costs a hook almost nothing to import.
        """
        with closing(sqlite3.connect(self.folder.with_suffix(".lock"), timeout=patience)) as connection:
            try:
                connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            yield connection.in_transaction


def capture_later(server: str, agent: str, transcript: str, session: str) -> None:
    if not (path := transcript or _find_rollout(session)):
        return
    path, outbox = str(Path(path).absolute()), Outbox(server, agent)
    try:
        outbox.add(path)
        with outbox.lock() as is_idle:
            if not is_idle:
                return
    except (OSError, sqlite3.Error) as error:  # A server can take the session even if this disk is full.
        start_detached("alembic_client.sender", server, agent, path)
        log_failure(f"No note could be kept of {path}, so it is tried only once: {error}")
    else:
        start_detached("alembic_client.sender", server, agent)


def start_detached(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start a module in a process that outlives this one, and that opens no window."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )


def _find_rollout(session: str) -> str:
    """Return the file of a Codex session, whose event doesn't always name it."""
    folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "sessions"
    found = (str(path) for path in folder.rglob("rollout-*.jsonl") if session and path.stem.endswith(session))
    return next(found, "")
