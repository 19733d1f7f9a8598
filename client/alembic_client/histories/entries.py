"""A file as a stream of JSON objects, whether it holds lines, an array of any size, or one object."""

import re
from collections.abc import Callable, Iterator
from typing import IO

from alembic_client.errors import AlembicError, Invalid, TooLarge
from alembic_client.files.decoding import as_utf8
from alembic_client.files.jsonl import (
    MAX_LINE_BYTES,
    MAX_VALUES,
    check_density,
    parse_line,
    split_lines,
    split_records,
)
from alembic_client.histories.history import Entry

MAX_NESTING = 1024  # orjson's own limit, which also holds for lines.
MAX_BAD_ENTRIES = 10_000
LEAST_ENTRY_BYTES = 60
"""On average. A real entry has at least an id, a role and a time."""
_BLOCK = 2**20

_ARRAY = re.compile(rb'\s*(\{\s*"conversations"\s*:\s*)?\[(?=\s*(?:[\[\]{"]|null|\Z))')
_INDENTED_OBJECT = re.compile(rb'\s*\{\s*\n\s*"')
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_TOO_LARGE = f"A conversation is larger than {MAX_LINE_BYTES // 2**20} MB."

OnFault = Callable[[AlembicError, int], None]


def read_entries(stream: IO[bytes], on_fault: OnFault) -> Iterator[Entry]:
    """Yield a file's objects. A bad one goes to `on_fault` with its line, and a fault that ends the file is raised."""
    text = as_utf8(stream)
    head = text.peek()
    if opening := _ARRAY.match(head):
        pieces = _split_array(text, text.read(opening.end()).count(b"\n") + 1)
    elif _INDENTED_OBJECT.match(head):
        pieces = _whole(text)
    else:
        pieces = split_lines(text)
    faults = entries = size = 0
    for line, piece in pieces:
        entries, size = entries + 1, size + len(piece)
        check_density(entries, size, LEAST_ENTRY_BYTES)
        try:
            entry = parse_line(piece)
        except AlembicError:
            entries += len(records := split_records(piece))
            for record in records:
                try:
                    yield parse_line(record)
                except AlembicError as error:
                    on_fault(error, line)
                    faults += 1
            if faults >= MAX_BAD_ENTRIES:
                raise Invalid(f"Reading stopped at line {line:,}, after {faults:,} bad lines.") from None
            continue
        if "conversations" in entry and isinstance(inner := entry["conversations"], list):
            yield from (item for item in inner if isinstance(item, dict))
        else:
            yield entry


def _whole(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    data = stream.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise TooLarge(_TOO_LARGE)
    yield 1, data


def _split_array(stream: IO[bytes], line: int) -> Iterator[tuple[int, bytes]]:
    """Cut out each item by counting brackets, so that only one is in memory and a bad one costs only itself."""
    buffer, position, depth = b"", 0, 0
    start = 0  # Of the item in hand, or else of what hasn't been counted into `line`.
    oversized, brackets = False, 0
    while True:
        found = _NEXT_BRACKET.match(buffer, position)
        if found is None:
            if len(buffer) - position > MAX_LINE_BYTES:
                raise TooLarge(f"{_TOO_LARGE} Reading stopped at line {line:,}.")
            if depth and not oversized and len(buffer) - start > MAX_LINE_BYTES:
                oversized = True
                yield line, buffer[start : start + MAX_LINE_BYTES + 1]  # For `parse_line` to refuse.
            if oversized:
                line, start = line + buffer.count(b"\n", start, position), position
            # Reading as much again as is held keeps a long string from being scanned over and over.
            block = stream.read(min(max(_BLOCK, len(buffer) - position), 8 * _BLOCK))
            if not block:
                raise Invalid(
                    f"The file is cut short or damaged after line {line:,}. What came before was read."
                )
            buffer, position, start = buffer[start:] + block, position - start, 0
            continue
        position = found.end()
        if found[1] in b"[{":
            if depth == 0:
                line, start, brackets = line + buffer.count(b"\n", start, position - 1), position - 1, 0
            if (brackets := brackets + 1) > MAX_VALUES:
                raise TooLarge(
                    f"A conversation has more than {MAX_VALUES:,} values. Reading stopped at line {line:,}."
                )
            if (depth := depth + 1) > MAX_NESTING:
                raise TooLarge(
                    f"The JSON is nested more than {MAX_NESTING:,} levels deep after line {line:,}."
                )
        elif depth == 0:
            if (buffer[position:] + stream.read(100)).strip()[:1] not in (b"", b"}", b","):
                raise Invalid(f"The array is damaged after line {line:,}. What came before was read.")
            return
        elif (depth := depth - 1) == 0:
            if not oversized:
                yield line, buffer[start:position]
            oversized = False
