"""Reading the files that were found: unpack each, and let its format's reader make sessions of its entries or rows."""

import gzip
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from alembic_client.documents.kinds import DocumentFormat
from alembic_client.documents.reading import read_document
from alembic_client.errors import AlembicError, Invalid
from alembic_client.files.inputs import File, open_packed
from alembic_client.files.sqlite import open_database
from alembic_client.histories.databases import DatabaseFormat
from alembic_client.histories.entries import read_entries
from alembic_client.histories.history import Entry, History, TextFormat
from alembic_client.histories.readers import Format
from alembic_client.histories.report import FileCount
from alembic_client.text import counted, quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@dataclass(frozen=True)
class Source:
    file: File
    format: Format | DocumentFormat
    order: tuple[datetime, bool, float, str]
    """Oldest first, so that turns which a fork copied are stored under the session that said them."""
    count: FileCount


def read_source(source: Source, report: Callable[[int], None]) -> Iterator[History]:
    """Yield each session that has turns. What is amiss goes into the file's count, and `report` hears progress."""
    count, has_messages, has_turns = source.count, False, False
    for history in _histories(source, report):
        has_messages |= history.messages > 0
        has_turns |= bool(history.turns or history.inherited or history.disowned)
        count.skipped += max(history.messages - len(history.turns), 0)
        if history.unread and history.turns:
            count.warn(
                f"It has {counted(history.unread, 'text block')} of an unknown type, which were not read."
            )
        if history.inherited:
            count.parents[history.parent] = history.inherited
        if history.turns or history.disowned:
            yield history
    if has_messages and not has_turns:
        count.warn(
            "It holds messages, but none is a turn that can be read. If it should, its format has changed."
        )


def _histories(source: Source, report: Callable[[int], None]) -> Iterator[History]:
    if isinstance(source.format, DocumentFormat):
        with _keeping_what_was_read(source.count):
            yield from read_document(source.file, source.format)
        return
    if isinstance(source.format, TextFormat):
        with _keeping_what_was_read(source.count):
            yield source.format.read(read_text(source.file, source.format), source.file)
        return
    if not isinstance(source.format, DatabaseFormat):
        for history in source.format.read(_entries(source, report)):
            source.format.complete(history, source.file)
            if told := source.file.checkpoint:
                history.person, history.commits = told.person, told.commits
                history.branch = history.branch or told.branch
            yield history
        return
    with _keeping_what_was_read(source.count), open_database(source.file, open_unpacked) as database:
        sessions = [row["id"] for row in database.select(source.format.sessions)]
        for number, ident in enumerate(sessions):
            report(source.file.size * number // len(sessions))
            try:
                history = source.format.read(database, ident, source.count.fail)
            except Invalid as error:
                source.count.fail(f"The session {quoted(ident)} was left out. {error}")
            else:
                yield history


def _entries(source: Source, report: Callable[[int], None]) -> Iterator[Entry]:
    with _keeping_what_was_read(source.count), open_unpacked(source.file) as stream:
        for number, entry in enumerate(read_entries(stream, source.count.fail)):
            if number % 64 == 0:
                report(stream.tell())
            yield entry


@contextmanager
def _keeping_what_was_read(count: FileCount) -> Iterator[None]:
    """End the block early at a fault that costs the rest of the file."""
    try:
        yield
    except (AlembicError, OSError) as error:
        count.fail(error)
        count.is_complete = False


def read_text(file: File, format: TextFormat) -> bytes:
    """Read one byte more than the format takes, so that its reader can refuse a file that is too large."""
    with open_unpacked(file) as stream:
        return stream.read(format.max_bytes + 1)


def read_head(file: File) -> bytes:
    try:
        with file.open() as stream:
            return stream.read(4)
    except (AlembicError, OSError):  # Reported when the file is read.
        return b""


@contextmanager
def open_unpacked(file: File) -> Iterator[IO[bytes]]:
    head, packed_size = read_head(file), file.packed_size or file.size
    with file.open() as stream:
        if head == b"\x28\xb5\x2f\xfd":
            yield open_packed(lambda: zstd.ZstdFile(stream), packed_size, zstd.ZstdError)
        elif head.startswith(b"\x1f\x8b"):
            yield open_packed(lambda: gzip.GzipFile(fileobj=stream), packed_size)
        else:
            yield stream
