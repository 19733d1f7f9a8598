"""Reading another program's SQLite database, which it may be writing to.

Even a read-only connection takes locks and makes files beside a database, and an immutable one doesn't see its log.
So SQLite only ever opens a private copy.
"""

import io
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from alembic_client.errors import Invalid
from alembic_client.files.inputs import LOG_ENDING, File, join_logs
from alembic_client.files.jsonl import MAX_LINE_BYTES

LOG_OPENINGS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_LOG_HEADER_BYTES = 32
_ATTEMPTS = 5

Opener = Callable[[File], AbstractContextManager[IO[bytes]]]


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        for pragma in ("trusted_schema = OFF", "cell_size_check = ON", "query_only = ON"):
            list(self.select(f"PRAGMA {pragma}"))

    @cached_property
    def tables(self) -> set[str]:
        """Return the tables, without views and virtual tables, which run whatever their author wrote."""
        listed = self.select("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        return {row["name"] for row in listed}

    def list_columns(self, table: str) -> set[str]:
        listed = self.select("SELECT name FROM pragma_table_info(?)", table) if table in self.tables else ()
        return {row["name"] for row in listed}

    def select(self, query: str, *values: object) -> Iterator[dict[str, Any]]:
        try:
            yield from map(dict, self._connection.execute(query, values))
        except sqlite3.DataError:
            raise Invalid(f"A value in the database is larger than {MAX_LINE_BYTES // 2**20} MB.") from None
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise Invalid(f"The database is damaged or cut short: {error}.") from None


def is_database(opening: bytes) -> bool:
    return opening.startswith(b"SQLite format 3\0")


def open_log(file: File) -> IO[bytes]:
    """Open a database's log, or an empty one. SQLite deletes a log when its last user closes the database."""
    if file.log and file.log.skipped:
        raise Invalid(f"{file.log.name} can't be read. {file.log.skipped}")
    try:
        return file.log.open() if file.log else io.BytesIO()
    except FileNotFoundError:
        return io.BytesIO()


@contextmanager
def open_database(file: File, opener: Opener) -> Iterator[Database]:
    """Open the database as it was at one moment, with all that its log had committed."""
    with TemporaryDirectory(prefix="alembic-") as folder:
        copy = Path(folder, "copy")
        if not any(_copy(file, opener, copy) for _ in range(_ATTEMPTS)):
            raise Invalid("The database kept changing while it was read. Try again in a moment.")
        with closing(sqlite3.connect(copy)) as connection:
            yield Database(connection)


def _copy(file: File, opener: Opener, copy: Path) -> bool:
    """Copy the database and say whether that is sound. The log comes second, so it has the pages that moved."""
    before = _read_state(file)
    with opener(file) as stream, copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    with _open_present_log(file) as stream, Path(f"{copy}{LOG_ENDING}").open("wb") as target:
        shutil.copyfileobj(stream, target)
    return _read_state(file) == before


def _read_state(file: File) -> object:
    """Return what must not change during a copy: the log's header, or the database's state if it has no log."""
    with _open_present_log(file) as stream:
        return stream.read(_LOG_HEADER_BYTES) or (file.location and file.location.stat().st_mtime_ns)


def _open_present_log(file: File) -> IO[bytes]:
    """Open the log as it is now, since one may have begun after the file was listed."""
    return open_log(join_logs([file])[0])
