"""Text as people save it, made safe to store and to print."""

import codecs
import difflib
import re
from collections.abc import Iterable
from typing import Any

from foundation.core.errors import Invalid

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def detect_encoding(head: bytes) -> str:
    """Name the codec for a file that starts with these bytes. Each one drops a byte-order mark."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 4 and head[0] and head[2] and head[1] == head[3] == 0:
        return "utf-16-le"
    if len(head) >= 4 and head[1] and head[3] and head[0] == head[2] == 0:
        return "utf-16-be"
    return "utf-8-sig"


def decode(data: bytes) -> str:
    """Read a text file's bytes as clean text with LF line ends."""
    encoding = detect_encoding(data[:4])
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # Windows' "ANSI" has no valid multi-byte sequence at all. A file with some is damaged instead.
        if encoding != "utf-8-sig" or not data.decode("utf-8", "ignore").isascii():
            raise Invalid(f"The text is damaged at byte {error.start}. Save it as UTF-8.") from None
        text = data.decode("cp1252", "replace")
    return unify_line_ends(clean(text))


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clean(text: str) -> str:
    """Remove NUL and replace unpaired surrogates, neither of which a database can store."""
    text = text.replace("\x00", "")
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def storable(value: Any) -> Any:
    """A JSON value with all of its text cleaned."""
    if isinstance(value, dict):
        return {clean(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], clean(text).replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def quoted(value: object) -> str:
    """A user's value, fit to stand in a one-line message."""
    text = re.sub(r"\s", " ", str(value)[:81])
    return f"'{printable(text if len(text) <= 80 else text[:79] + '…')}'"


def suggest(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:100], list(choices), n=1)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
