"""Bytes as text, in whichever encoding people saved them."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import IO, Any

from foundation.core.errors import Invalid
from foundation.core.text import clean, unify_line_ends

UNICODE = ("utf-32", "utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-8")
_ANSI = "windows-1252"
_BLOCK = 2**18


def find_encoding(data: bytes, among: Sequence[str] = (*UNICODE, _ANSI)) -> str:
    """The last of them if none fits."""
    import chardet  # Slow to import, and most commands read no file.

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
    """A stream of JSON, which is always Unicode, as UTF-8 with no byte-order mark."""
    buffered = io.BufferedReader(stream, _BLOCK)  # type: ignore[type-var]
    encoding = _encoding_of_json(buffered.peek()[:16])
    return buffered if encoding == "utf-8" else io.BufferedReader(_Recoded(buffered, encoding), _BLOCK)


@lru_cache(256)
def _encoding_of_json(opening: bytes) -> str:
    """Kept, because the thousands of files in a history open in only a few ways."""
    return find_encoding(opening, UNICODE)


class _Recoded(io.RawIOBase):
    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, "replace", newline="")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)
