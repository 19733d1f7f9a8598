"""Which files may hold history, what format each is in, and the order in which to read them."""

import gzip
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from typing import IO

import xxhash

from foundation.core.errors import AlembicError, Invalid
from foundation.files.inputs import PRUNED, File, open_packed, zip_members
from sessions.core.entries import read_entries
from sessions.core.history import HistoryFormat, as_time
from sessions.core.readers import FORMATS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst", ".gz", ".zip")
MAX_ZIP_DEPTH = 2
_SNIFFED_ENTRIES = 1000
# What these tools keep beside their histories.
_COMPANIONS = re.compile(
    r"(users?|user_settings|projects|memories|shared_conversations|message_feedback|model_comparisons|group_chats"
    r"|shopping|sora|export_manifest|sessions-index|logs|settings|auth|.*\.meta)\.json|session_index\.jsonl"
)


@dataclass(frozen=True)
class Source:
    file: File
    format: HistoryFormat
    order: tuple[datetime, bool, float, str]
    """Oldest first, so that turns which a fork copied are stored under the session that said them."""


def is_closed(folder: str) -> bool:
    return folder in (".git", "node_modules", "tool-results")


def is_likely(file: File) -> bool:
    is_noise = file.skipped or file.is_litter or _COMPANIONS.fullmatch(file.name.lower())
    return not is_noise and (file.suffix in SUFFIXES or len(file.parts) == 1)


def find_candidates(files: Iterable[File]) -> list[File]:
    """A file that was named is always tried. In a folder or a zip, only the likely ones are."""
    given = list(files)
    return [found for file in given for found in _expand(file, 0, alone=len(given) == 1)]


def _expand(file: File, depth: int, *, alone: bool = False) -> Iterator[File]:
    was_named = len(file.parts) == 1
    if file.is_litter or file.skipped == PRUNED:
        return
    if _COMPANIONS.fullmatch(file.name.lower()) and not (alone and was_named):
        return
    if file.skipped:
        yield file
    elif file.suffix == ".zip" or (was_named and _head(file) == b"PK\x03\x04"):
        try:
            if depth >= MAX_ZIP_DEPTH:
                raise Invalid(f"It is a zip inside {MAX_ZIP_DEPTH} others. Unpack the outer one first.")
            found = [inner for member in zip_members(file) for inner in _expand(member, depth + 1)]
            if was_named and not found:
                raise Invalid("The zip holds no history: no conversations.json and no .jsonl file.")
            yield from found
        except AlembicError as error:
            yield replace(file, skipped=str(error))
    elif was_named or file.suffix in SUFFIXES:
        yield file


def _head(file: File) -> bytes:
    try:
        with file.open() as stream:
            return stream.read(4)
    except (AlembicError, OSError):  # Reported when the file is read.
        return b""


@contextmanager
def open_unpacked(file: File) -> Iterator[IO[bytes]]:
    head, packed_size = _head(file), file.packed_size or file.size
    with file.open() as stream:
        if head == b"\x28\xb5\x2f\xfd":
            yield open_packed(lambda: zstd.ZstdFile(stream), packed_size, zstd.ZstdError)
        elif head.startswith(b"\x1f\x8b"):
            yield open_packed(lambda: gzip.GzipFile(fileobj=stream), packed_size)
        else:
            yield stream


def digest_file(file: File) -> str:
    """Of its bytes, since a path or a time of change says nothing sure about what a file holds."""
    with file.open() as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload,no-any-return]


def identify(file: File) -> Source | None:
    """Detect the format from the content. None for an empty file, which is normal."""
    faults: list[str] = []
    found, first_time, is_fork, count = None, None, False, 0

    def on_fault(error: AlembicError, line: int) -> None:
        faults.append(f"Line {line}: {error}")
        if len(faults) >= _SNIFFED_ENTRIES and found is None:
            raise Invalid(_unknown(faults))

    with open_unpacked(file) as stream:
        try:
            for entry in islice(read_entries(stream, on_fault), _SNIFFED_ENTRIES):
                count += 1
                found = found or next((known for known in FORMATS.values() if known.recognises(entry)), None)
                if found and (found.name != "claude" or "message" in entry):
                    first_time, is_fork = as_time(entry.get("timestamp")), "forkedFrom" in entry
                    break
        except AlembicError:
            if found is None:
                raise
    if found is None and (count or faults):
        raise Invalid(_unknown([] if count else faults))
    first_time = first_time or datetime.min.replace(tzinfo=UTC)
    return Source(file, found, (first_time, is_fork, file.modified, file.path)) if found else None


def _unknown(faults: list[str]) -> str:
    labels = [known.label for known in FORMATS.values()]
    return " ".join(
        [f"Unknown format: this is not a history from {', '.join(labels[:-1])} or {labels[-1]}.", *faults[:1]]
    )
