"""JSON and JSON Lines, read so that a bad line costs only that line."""

import json
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import IO, Any, NoReturn

import orjson

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.decoding import as_utf8
from alembic_client.text import ODD_SPACES, describe_space

MAX_LINE_BYTES = 32 * 2**20
MAX_VALUES = 1_000_000
"""In one line or object. Each takes up to a hundred bytes of memory, though it can be written in three."""
MANY_LINES, LEAST_LINE_BYTES = 100_000, 12
_BLOCK = 2**18
_STRING_OR_MARK = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)
_BETWEEN = re.compile(r"[\s\0\ufeff]*")
_JOINT = re.compile(rb'\}[\s\0]*\{"')
# Inside a record, an object follows a colon, a comma or a bracket.
_FRESH_START = re.compile(r'(?<![:,\[])(?<![:,\[] )\{"\w+": ?["\dn]')
_STARTS_TRIED = 20


def has_too_many_values(data: bytes | str) -> bool:
    if len(data) <= MAX_VALUES:
        return False
    data = data.encode(errors="replace") if isinstance(data, str) else data
    if sum(map(data.count, b",[{")) <= MAX_VALUES:
        return False
    # What stands in a string doesn't count. A string does, as does each mark between them.
    return any(islice(_STRING_OR_MARK.finditer(data), MAX_VALUES, None))


def check_density(lines: int, size: int, least: int = LEAST_LINE_BYTES) -> None:
    """Refuse a file of countless tiny lines, each of which takes as long to read as a real one."""
    if lines > MANY_LINES and size < lines * least:
        raise TooLarge(
            f"Reading stopped, because it has over {MANY_LINES:,} lines or items with next to nothing in them."
        )


def check_values(data: bytes | str) -> None:
    if has_too_many_values(data):
        raise TooLarge(f"The JSON has more than {MAX_VALUES:,} values in one line or object.")


def parse_json(data: bytes | str) -> Any:
    if len(data) > MAX_VALUES:
        check_values(data)
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    # Only the standard library accepts a byte-order mark and the unpaired surrogates that real files hold.
    try:
        return json.loads(data, parse_constant=_refuse_constant)
    except RecursionError:
        raise TooLarge("The JSON is nested too deeply.") from None
    except UnicodeDecodeError:
        raise Invalid("Not valid JSON: it is cut short, or is not UTF-8.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        if (met := error.doc[error.pos : error.pos + 1]) and met in ODD_SPACES:
            raise Invalid(f"Not valid JSON at {place}: {describe_space(met)}") from None
        raise Invalid(f"Not valid JSON: {error.msg.removesuffix(' at')} at {place}.") from None
    except ValueError:
        raise Invalid("Not valid JSON: it holds a number that JSON can't express.") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def parse_line(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise TooLarge(f"The line is longer than {MAX_LINE_BYTES // 2**20} MB.")
    value = None if len(line) < 9 and line.strip() in (b"[", b"{") else parse_json(line)
    if not isinstance(value, dict):
        raise Invalid("The line is not a whole JSON object. Write one object to a line.")
    return value


def read_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in split_lines(as_utf8(stream)):
        for record in split_records(line) if _JOINT.search(line) else [line]:
            yield number, record


def split_records(line: bytes) -> list[bytes]:
    """Cut apart the records that share a line, as they do when a writer stopped before its newline, or sooner."""
    if len(line) > MAX_LINE_BYTES or has_too_many_values(line):
        return [line]
    text, decode = line.decode(errors="surrogateescape"), json.JSONDecoder().raw_decode

    def find_end(start: int) -> int:
        """Return where the next record would begin after a whole one, or 0."""
        try:
            gap = _BETWEEN.match(text, decode(text, start)[1]) if text.startswith("{", start) else None
        except (ValueError, RecursionError):
            return 0
        return gap.end() if gap else 0

    cuts = [0]
    while end := find_end(cuts[-1]):
        cuts.append(end)
    if cuts[-1] < len(text):
        starts = (found.start() for found in islice(_FRESH_START.finditer(text, cuts[-1] + 1), _STARTS_TRIED))
        cuts += islice((start for start in starts if find_end(start) == len(text)), 1)
    pieces = (text[start:end].rstrip("\0\ufeff \r\n") for start, end in pairwise([*cuts, len(text)]))
    records = [piece.encode(errors="surrogateescape") for piece in pieces if piece]
    return records if len(records) > 1 else [line]


def split_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each line that isn't blank, with its number.

    Only LF ends a line, since U+2028 and its kin can stand inside a JSON string. An overlong line
    arrives cut just past the limit, where `parse_line` refuses it.
    """
    readline = stream.readline
    number = size = 0
    while line := readline(MAX_LINE_BYTES + 1):
        number, size = number + 1, size + len(line)
        if not number % 1024:
            check_density(number, size)
        if len(line) > MAX_LINE_BYTES:
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = readline(_BLOCK)
        if not line.isspace():
            yield number, line
