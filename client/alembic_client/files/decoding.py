"""Bytes as text, in whichever encoding people saved them."""

import codecs
import io
import json
from typing import IO, Any

from alembic_client.errors import Invalid
from alembic_client.text import clean, unify_line_ends

_BLOCK = 2**18


def find_encoding(data: bytes) -> str:
    """Return the form of Unicode that the first bytes show, as a codec that keeps a byte-order mark as a character."""
    order = "le" if data.startswith(codecs.BOM_UTF16_LE) else "be"
    encoding = json.detect_encoding(data)
    return {"utf-8-sig": "utf-8", "utf-16": f"utf-16-{order}", "utf-32": f"utf-32-{order}"}.get(
        encoding, encoding
    )


def decode(data: bytes) -> str:
    """Return a text file's bytes as clean text with LF line ends."""
    encoding = find_encoding(data)
    try:
        # Where no accent is valid UTF-8, an older Windows program wrote them. Where only some are, there is damage.
        if encoding == "utf-8" and data.decode("utf-8", "ignore").isascii():
            text = data.decode("windows-1252", "replace")
        else:
            text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise Invalid(f"The text is damaged at byte {error.start}. Save it as UTF-8.") from None
    return unify_line_ends(clean(text.removeprefix("\ufeff")))


def as_utf8(stream: IO[bytes]) -> "io.BufferedReader[Any]":
    """Return a stream of JSON as UTF-8 with no byte-order mark."""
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
