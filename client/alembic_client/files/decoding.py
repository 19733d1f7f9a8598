"""Bytes as text, in whichever encoding people saved them."""

import io
import json
from collections.abc import Sequence
from typing import IO, Any

from alembic_client.errors import Invalid
from alembic_client.text import clean, unify_line_ends

UNICODE = ("utf-32", "utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-8")
_ANSI = "windows-1252"
_BLOCK = 2**18


def find_encoding(data: bytes, among: Sequence[str] = (*UNICODE, _ANSI)) -> str:
    """The last of them if none fits."""
    import chardet  # It takes 25 MB, and most commands read no text file.

    found = chardet.detect(data, include_encodings=among, max_bytes=len(data) or 1, no_match_encoding=None)
    return (found["encoding"] or among[-1]).lower()


def decode(data: bytes) -> str:
    """A text file's bytes as clean text with LF line ends."""
    encoding = find_encoding(data)
    try:
        if encoding == _ANSI and not data.decode("utf-8", "ignore").isascii():
            data.decode("utf-8")  # Damaged UTF-8 is refused, or every accent in it would be garbled.
        return unify_line_ends(clean(data.decode(encoding, "replace" if encoding == _ANSI else "strict")))
    except UnicodeDecodeError as error:
        raise Invalid(f"The text is damaged at byte {error.start}. Save it as UTF-8.") from None


def as_utf8(stream: IO[bytes]) -> "io.BufferedReader[Any]":
    """A stream of JSON as UTF-8 with no byte-order mark. JSON is Unicode and opens in ASCII, so nothing is guessed."""
    buffered = io.BufferedReader(stream, _BLOCK)  # type: ignore[type-var]
    encoding = json.detect_encoding(buffered.peek()[:4])
    return buffered if encoding == "utf-8" else io.BufferedReader(_Recoded(buffered, encoding), _BLOCK)


class _Recoded(io.RawIOBase):
    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, "replace", newline="")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)
