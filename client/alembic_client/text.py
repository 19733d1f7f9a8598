"""Text, made safe to store and to print."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

ODD_SPACES = (
    "\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u200b\u202f\u205f\u3000"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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
    """Return a JSON value with all of its text cleaned."""
    if isinstance(value, dict):
        return {clean(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], clean(text).replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """Return the text as one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def quoted(value: object) -> str:
    """Return a user's value, fit to stand in a one-line message."""
    text = re.sub(r"\s", " ", str(value)[:81])
    return f"'{printable(text if len(text) <= 80 else text[:79] + '…')}'"


def suggest(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:100], list(choices), n=1)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def diff_lines(before: str, after: str) -> list[str]:
    """Return a unified diff with no file header. Each line starts with '+', '-', ' ' or '@@'."""
    return list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=2, lineterm=""))[2:]


def describe_space(space: str) -> str:
    """Return the end of a refusal, for one of `ODD_SPACES`."""
    name = unicodedata.name(space).lower()
    return f"the character U+{ord(space):04X}, {name}, only looks like a space. Type an ordinary one."


def exact_json(value: object) -> str:
    """Return JSON with every character that can't be seen written as its escape."""
    dumped = json.dumps(value, indent=2, ensure_ascii=False)
    return "".join(one if one.isprintable() or one == "\n" else json.dumps(one)[1:-1] for one in dumped)
