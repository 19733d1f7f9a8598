"""JSON and JSON Lines, read so that a bad line costs only that line."""

import json
from collections.abc import Iterator
from typing import IO, Any, NoReturn

import orjson

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.decoding import as_utf8
from alembic_client.text import ODD_SPACES, describe_space

MAX_LINE_BYTES = 32 * 2**20
_BLOCK = 2**18


def parse_json(data: bytes | str) -> Any:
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
    return split_lines(as_utf8(stream))


def split_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each line that isn't blank, with its number.

    Only LF ends a line, since U+2028 and its kin can stand inside a JSON string. An overlong line
    arrives cut just past the limit, where `parse_line` refuses it.
    """
    readline = stream.readline
    number = 0
    while line := readline(MAX_LINE_BYTES + 1):
        number += 1
        if len(line) > MAX_LINE_BYTES:
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = readline(_BLOCK)
        if not line.isspace():
            yield number, line
