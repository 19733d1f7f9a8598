"""Which files may hold history, what format each is in, and the order in which to read them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import xxhash

from foundation.core.errors import AlembicError, Invalid
from foundation.core.progress import Progress
from foundation.files.inputs import PRUNED, File, zip_members
from sessions.core.entries import read_entries
from sessions.core.history import as_time
from sessions.core.readers import FORMATS, parse_format
from sessions.core.reading import Source, open_unpacked, read_head
from sessions.core.report import FileCount

# Raise this when a reader learns to find more, so that files which are already imported are read again.
READERS_VERSION = 3
SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst", ".gz", ".zip")
MAX_ZIP_DEPTH = 2
_SNIFFED_ENTRIES = 1000
# What these tools keep beside their histories.
_COMPANIONS = re.compile(
    r"(users?|user_settings|projects|memories|shared_conversations|message_feedback|model_comparisons|group_chats"
    r"|shopping|sora|export_manifest|sessions-index|logs|settings|auth|.*\.meta)\.json|session_index\.jsonl"
)


def find_sources(
    files: Iterable[File], format: str | None, known: Mapping[str, Any], progress: Progress
) -> tuple[list[FileCount], list[Source]]:
    """A count for each file, and those that need reading, oldest first. `known` has earlier counts, by digest."""
    given = list(files)
    candidates = [found for file in given for found in _expand(file, 0, alone=len(given) == 1)]
    if not candidates:
        raise Invalid("No history was found there: no .jsonl, .json, .zst or .zip file. Check the path.")
    expected = parse_format(format).name if format else None
    counts, sources = [], []
    for done, file in enumerate(candidates):
        progress(done, len(candidates), f"Looking at {file.name}")
        count = FileCount(file.path)
        try:
            if file.skipped:
                raise Invalid(file.skipped)
            digest = _digest(file)
            if (kept := known.get(digest)) and expected in (None, kept["format"]):
                count = FileCount.recall(file.path, kept)
            elif source := _identify(file, count):
                if expected not in (None, source.format.name):
                    raise Invalid(
                        f"It is a history from {source.format.label}, not the format that was asked for."
                    )
                count.format, count.digest = source.format.name, digest
                sources.append(source)
        except (AlembicError, OSError) as error:
            count.fail(error)
        counts.append(count)
    return counts, sorted(sources, key=lambda source: source.order)


def is_closed(folder: str) -> bool:
    return folder in (".git", "node_modules", "tool-results")


def is_likely(file: File) -> bool:
    is_noise = file.skipped or file.is_litter or _COMPANIONS.fullmatch(file.name.lower())
    return not is_noise and (file.suffix in SUFFIXES or len(file.parts) == 1)


def _expand(file: File, depth: int, *, alone: bool = False) -> Iterator[File]:
    """A file that was named is always tried. In a folder or a zip, only the likely ones are."""
    was_named = len(file.parts) == 1
    if file.is_litter or file.skipped == PRUNED:
        return
    if _COMPANIONS.fullmatch(file.name.lower()) and not (alone and was_named):
        return
    if file.skipped:
        yield file
    elif file.suffix == ".zip" or (was_named and read_head(file) == b"PK\x03\x04"):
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


def _digest(file: File) -> str:
    """Of its bytes, since a path or a time of change says nothing sure about what a file holds."""
    with file.open() as stream:
        return f"{READERS_VERSION}:{hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()}"  # type: ignore[call-overload]


def _identify(file: File, file_count: FileCount) -> Source | None:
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
    return Source(file, found, (first_time, is_fork, file.modified, file.path), file_count) if found else None


def _unknown(faults: list[str]) -> str:
    labels = [known.label for known in FORMATS.values()]
    return " ".join(
        [f"Unknown format: this is not a history from {', '.join(labels[:-1])} or {labels[-1]}.", *faults[:1]]
    )
