"""Which files may hold history, what format each is in, and the order in which to read them."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import xxhash
from more_itertools import map_reduce

from alembic_client.documents.finding import find_documents
from alembic_client.errors import AlembicError, Invalid
from alembic_client.files.inputs import LOG_ENDING, PRUNED, File, join_logs, walk, zip_members
from alembic_client.files.sqlite import is_database, open_database, open_log
from alembic_client.git import Git
from alembic_client.histories import checkpoints, refusals
from alembic_client.histories.belongings import leave_out_belongings
from alembic_client.histories.databases import DatabaseFormat
from alembic_client.histories.entries import read_entries
from alembic_client.histories.history import Entry, HistoryFormat, as_time
from alembic_client.histories.readers import FORMATS, Format, parse_format
from alembic_client.histories.readers.meeting import FORMAT as MEETING
from alembic_client.histories.reading import Source, open_unpacked, read_head, read_text
from alembic_client.histories.report import FileCount
from alembic_client.progress import Progress
from alembic_client.text import counted

# Raise this when a reader learns to find more, so that files which are already imported are read again.
READERS_VERSION = 6
SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst", ".gz", ".zip", ".db", ".vscdb")
MAX_ZIP_DEPTH = 2
_SNIFFED_ENTRIES = 1000
_SNIFFED_BYTES = 100
_CLOCK_TICK_SECONDS = 3
_NAMED_IN_A_LINE = 3
_UNKNOWN = "Unknown format"
_JSON = re.compile(rb"(?:\xef\xbb\xbf)?[\s\[]*\{")
# What these tools keep beside their histories.
_COMPANIONS = re.compile(
    r"(users?|user_settings|projects|memories|shared_conversations|message_feedback|model_comparisons|group_chats"
    r"|shopping|sora|export_manifest|sessions-index|logs|settings|auth|.*\.meta)\.json|session_index\.jsonl|thumbs\.db"
)


def list_files(path: Path, format: str | None = None, *, follow_symlinks: bool = False) -> list[File]:
    """Return the files at a path. Of a repository, that is its checkpoints, and never its source."""
    path = path.expanduser()
    files = walk(path, follow_symlinks=follow_symlinks, prune=is_closed)
    if not (path.is_dir() and checkpoints.is_repository(path)) or _suffixes(format) != SUFFIXES:
        return list(files)
    if (kept := checkpoints.list_checkpoints(path)) or format:
        return kept or list(files)
    tracked = set(os.fsdecode(Git(str(path)).run("ls-files", "-z")).split("\0"))
    tops = {name.partition("/")[0] for name in tracked}
    others = [
        file
        for file in files
        if "/".join(file.parts[1:]) not in tracked and not (file.skipped and file.parts[1] in tops)
    ]
    reason = (
        "It is a git repository with no checkpoints, and the files that git tracks are not taken for histories. "
        "Fetch its branch entire/checkpoints/v1, or name the folder in it that holds histories. "
        "For its documents, use --docs."
    )
    return [*others, File(str(path), (path.name,), skipped=reason)] if any(tracked) else others


def find_sources(
    files: Iterable[File], format: str | None, known: Mapping[str, Any], progress: Progress
) -> tuple[list[FileCount], list[Source]]:
    """Return a count for each file, and the files to read, oldest first. `known` has earlier counts by digest."""
    openings = {blob: digest for kept in known.values() for blob, digest in kept.get("openings", {}).items()}
    given = checkpoints.keep_longest(_gather(files), openings)
    expected = parse_format(format).name if format else None
    suffixes = _suffixes(expected)
    candidates = [found for file in given for found in _expand(file, 0, suffixes, alone=len(given) == 1)]
    if not candidates:
        raise Invalid(
            f"No meeting was found there: no {', '.join(MEETING.suffixes)} file. Check the path."
            if expected == MEETING.name
            else "No history was found there: no .jsonl, .json, .db, .zst or .zip file. Check the path. "
            f"For a folder of meetings, ask for the format {MEETING.name}. For documents, use --docs."
        )
    counts, sources, strays = [], [], []
    for done, file in enumerate(candidates):
        progress(done, len(candidates), f"Looking at {file.name}")
        count = FileCount(file.path, openings=dict(file.openings))
        try:
            if file.skipped:
                raise Invalid(file.skipped)
            stamp = _stamp(file)
            digest = stamp if stamp in known or file.identity else _digest(file)
            if (kept := known.get(digest)) and expected in (None, kept["format"]):
                count = FileCount.recall(file.path, kept)
                count.stamp = "" if stamp in known else stamp
            elif source := _identify(file, count, expected):
                if expected not in (None, source.format.name):
                    raise Invalid(
                        f"It is a history from {source.format.label}, not the format that was asked for."
                    )
                count.format, count.digest, count.stamp = source.format.name, digest, stamp
                sources.append(source)
        except (AlembicError, OSError) as error:
            count.fail(error)
        counts.append(count)
        if count.errors and not count.format and len(file.parts) > 1:
            strays.append(count)
    return _sum_up(counts, strays), sorted(sources, key=lambda source: source.order)


def _sum_up(counts: list[FileCount], strays: list[FileCount]) -> list[FileCount]:
    """Give one line to the files of a folder or a zip that were passed over for the same reason."""
    for reason, same in map_reduce(strays, lambda count: _sum_up_reason(count.remarks[0][1])).items():
        if len(same) <= (1 if reason.startswith(_UNKNOWN) else _NAMED_IN_A_LINE):
            continue
        start = os.path.commonprefix([count.path for count in same])  # noqa: RUF071 (it is cut at a separator)
        folder = start[: max(start.rfind("/"), start.rfind(os.sep)) + 1]
        names = ", ".join(count.path.removeprefix(folder) for count in same[:_NAMED_IN_A_LINE])
        whole = FileCount(folder[:-1] or ".")
        more = " and others" if len(same) > _NAMED_IN_A_LINE else ""
        whole.fail(f"Passed over {counted(len(same), 'file')} ({names}{more}). {reason}")
        summed = set(map(id, same))
        counts = [*(count for count in counts if id(count) not in summed), whole]
    return counts


def _sum_up_reason(reason: str) -> str:
    return _unknown([]) if reason.startswith(f"{_UNKNOWN}: this is not a history") else reason


def find_document_sources(files: Iterable[File]) -> tuple[list[FileCount], list[Source]]:
    """Return a count for each document, and those to read. None is known by its bytes, since its path matters."""
    counts, sources = [], []
    for file, kind in find_documents(files):
        counts.append(count := FileCount(file.path))
        if isinstance(kind, Exception):
            count.fail(kind)
        else:
            count.format = kind.name
            sources.append(Source(file, kind, (datetime.min.replace(tzinfo=UTC), False, 0, file.path), count))
    return counts, sources


def is_closed(folder: str) -> bool:
    return folder in (".git", "node_modules", "site-packages", "tool-results")


def list_likely(files: Iterable[File], format: str | None = None) -> list[File]:
    """Return the files that an import would try, without opening any."""
    return [
        file
        for file in _gather(files)
        if not (file.skipped or file.is_litter or _COMPANIONS.fullmatch(file.name.lower()))
        and (_has_likely_name(file, _suffixes(format)) or len(file.parts) == 1)
    ]


def _gather(files: Iterable[File]) -> list[File]:
    return join_logs(leave_out_belongings(list(files)))


def _suffixes(format: str | None) -> tuple[str, ...]:
    return (*MEETING.suffixes, ".zip") if format and parse_format(format) is MEETING else SUFFIXES


def _has_likely_name(file: File, suffixes: tuple[str, ...]) -> bool:
    return file.suffix in suffixes or file.name == refusals.AIDERS_FILE


def _expand(file: File, depth: int, suffixes: tuple[str, ...], *, alone: bool = False) -> Iterator[File]:
    """Yield the files to try: any that was named, and the likely ones of a folder or a zip."""
    was_named = len(file.parts) == 1
    if file.is_litter or file.skipped == PRUNED:
        return
    if _COMPANIONS.fullmatch(file.name.lower()) and not (alone and was_named):
        return
    if file.skipped:
        yield file
    elif (file.suffix == ".zip" or was_named) and _is_zip(file):
        try:
            if depth >= MAX_ZIP_DEPTH:
                raise Invalid(f"It is a zip inside {MAX_ZIP_DEPTH} others. Unpack the outer one first.")
            found = [
                inner
                for member in checkpoints.keep_longest(_gather(zip_members(file)), {})
                for inner in _expand(member, depth + 1, suffixes)
            ]
            if was_named and not found:
                raise Invalid("The zip holds no history: no conversations.json, .jsonl or .db file.")
            yield from found
        except AlembicError as error:
            yield replace(file, skipped=str(error))
    elif was_named or _has_likely_name(file, suffixes):
        yield file


def _is_zip(file: File) -> bool:
    """Say whether a file is a zip, even a damaged one. JSON that was saved under a zip's name is not."""
    head = read_head(file)
    return head == b"PK\x03\x04" or (file.suffix == ".zip" and b"{" not in head)


def _stamp(file: File) -> str:
    """Return what shows, without reading it, that a local file is untouched. A coarse clock may miss a new one."""
    if file.identity:
        return f"{READERS_VERSION}@{xxhash.xxh3_128_hexdigest(file.identity.encode())}"
    if file.log or not 0 < file.touched < time.time() - _CLOCK_TICK_SECONDS:
        return ""
    facts = repr((file.path, file.size, file.modified, file.touched)).encode()
    return f"{READERS_VERSION}@{xxhash.xxh3_128_hexdigest(facts)}"


def _digest(file: File) -> str:
    """Return a digest of its bytes and its log's, so that it is known wherever it is copied to."""
    digest = xxhash.xxh3_128()
    for opener in (file.open, partial(open_log, file)) if file.log else (file.open,):
        with opener() as stream:
            hashlib.file_digest(stream, lambda: digest)  # type: ignore[call-overload]
    return f"{READERS_VERSION}:{digest.hexdigest()}"


def _identify(file: File, count: FileCount, expected: str | None) -> Source | None:
    """Detect the format from the content. None for an empty file, which is normal."""
    with open_unpacked(file) as stream:
        opening = stream.read(_SNIFFED_BYTES)
    refusals.check_opening(opening)
    found: Format | None
    first: Entry = {}
    if is_database(opening):
        found = _identify_database(file)
    elif _is_meeting(file, opening, is_expected=expected == MEETING.name):
        found = MEETING
    else:
        found, first = _identify_entries(file)
    first_time = as_time(first.get("timestamp")) or datetime.min.replace(tzinfo=UTC)
    order = first_time, "forkedFrom" in first, file.modified, file.path
    return Source(file, found, order, count) if found else None


def _is_meeting(file: File, opening: bytes, *, is_expected: bool) -> bool:
    """Say whether a file is a meeting: it looks like one, or was both named and called one."""
    if not opening.strip() or _JSON.match(opening) or not (is_expected or file.suffix in MEETING.suffixes):
        return False
    if (is_expected and len(file.parts) == 1) or MEETING.recognises(read_text(file, MEETING)):
        return True
    raise Invalid(
        "Unknown format: this is no agent's history, and no speakers could be told in it. If it is a meeting, "
        f"import it by itself with the format {MEETING.name}, or from the page for meeting notes."
    )


def _identify_database(file: File) -> Format:
    with open_database(file, open_unpacked) as database:
        for known in FORMATS.values():
            if isinstance(known, DatabaseFormat) and known.recognises(database):
                return known
        refusals.check_tables(database.tables)
        raise Invalid(
            _unknown([])
            if database.tables
            else f"The database is empty. If {file.name}{LOG_ENDING} lies beside it, give the two together."
        )


def _identify_entries(file: File) -> tuple[Format | None, Entry]:
    """Return the format, and the entry that tells when the session began."""
    faults: list[str] = []
    found, count = None, 0
    formats = [known for known in FORMATS.values() if isinstance(known, HistoryFormat)]

    def on_fault(error: AlembicError, line: int) -> None:
        faults.append(f"Line {line}: {error}")
        if len(faults) >= _SNIFFED_ENTRIES and found is None:
            raise Invalid(_unknown(faults))

    with open_unpacked(file) as stream:
        try:
            for entry in islice(read_entries(stream, on_fault), _SNIFFED_ENTRIES):
                count += 1
                refusals.check_entry(entry)
                found = found or next((known for known in formats if known.recognises(entry)), None)
                if found and (found.name != "claude" or "message" in entry):
                    return found, entry
        except AlembicError as error:
            if found is None or isinstance(error, refusals.Refused):
                raise
    if found is None and (count or faults):
        raise Invalid(_unknown([] if count else faults))
    return found, {}


def _unknown(faults: list[str]) -> str:
    labels = [known.label for known in FORMATS.values() if known is not MEETING]
    return " ".join(
        [f"Unknown format: this is not a history from {', '.join(labels[:-1])} or {labels[-1]}.", *faults[:1]]
    )
