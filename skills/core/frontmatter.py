"""Reading a SKILL.md as people really write it. Most real files break the specification somewhere."""

import re
from dataclasses import dataclass
from typing import Any

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.yamltext import mend_spaces, parse_yaml
from alembic_client.text import ODD_SPACES, clean, printable, quoted
from skills.core import MAX_NAME_LENGTH

MAX_HEADER_CHARACTERS = 64_000

_FENCE = re.compile(rf"^---[ \t{ODD_SPACES}]*$", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*+(?:<!--.*?-->|(?:#|//|\[(?://|comment)\]:)[^\n]*+))*+\s*+", re.DOTALL)
_KEY = re.compile(r"^([\w-]+)[ \t]*:", re.MULTILINE)
_SPECIFIED_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


@dataclass(frozen=True)
class SkillText:
    name: str
    description: str
    body: str
    fields: dict[str, Any]
    """The header's other fields."""
    warnings: list[str]


def parse_skill(text: str, folder: str) -> SkillText:
    written, body = _split(text)
    entries = _entries(header := mend_spaces(written))
    fields, warnings = _load(header, entries)
    if header != written:
        warnings.append("Its header has no-break or other unusual spaces, which were read as ordinary ones.")
    if not _FENCE.match(text.lstrip()):
        warnings.append("It has a comment above its header, so other programs may not find the header.")
    name, description = (_take(key, fields, entries) for key in ("name", "description"))
    if not description:
        raise Invalid("Its description is missing or empty. Add `description: ...` to the header.")
    if not name:
        name = folder
        warnings.append(f"It has no name, so it takes its folder's: {quoted(folder)}.")
    name = " ".join(printable(name).split())
    if not name or len(name) > MAX_NAME_LENGTH:
        raise Invalid(f"It needs a name of 1 to {MAX_NAME_LENGTH} characters. Add `name: ...` to the header.")
    warnings += _departures(name, description, folder, entries.get("description", ""))
    return SkillText(name, description, body, fields, warnings)


def _split(text: str) -> tuple[str, str]:
    text = _COMMENTS.sub("", text, count=1)
    opening = _FENCE.match(text)
    if opening is None:
        raise Invalid("It has no header. Start it with a name and a description between two `---` lines.")
    closing = _FENCE.search(text, opening.end())
    if closing is None:
        raise Invalid("Its header is never closed. End it with a `---` line.")
    if closing.start() > MAX_HEADER_CHARACTERS:
        raise TooLarge(f"Its header is longer than {MAX_HEADER_CHARACTERS:,} characters.")
    return text[opening.end() : closing.start()], text[closing.end() :].strip("\n").rstrip()


def _key(name: str) -> str:
    return name.lower() if name.lower() in ("name", "description") else name


def _entries(header: str) -> dict[str, str]:
    """The raw text after each top-level key."""
    _, *pieces = _KEY.split(header)
    return {_key(key): raw for key, raw in zip(pieces[::2], pieces[1::2], strict=True)}


def _load(header: str, entries: dict[str, str]) -> tuple[dict[str, Any], list[str]]:
    try:
        if isinstance(loaded := parse_yaml(header, typed=False), dict):
            return {_key(key): value for key, value in loaded.items()}, []
    except Invalid:
        pass
    fields, warnings = {}, []
    for key, raw in entries.items():
        try:
            fields[key] = parse_yaml(f"value: {raw}", typed=False)["value"]
        except Invalid:
            fields[key] = _as_plain(raw)
            warnings.append(f"Its {quoted(key)} is not valid YAML, so it was read as plain text.")
    return fields, warnings


def _take(key: str, fields: dict[str, Any], entries: dict[str, str]) -> str:
    value, raw = fields.pop(key, ""), _as_plain(entries.get(key, ""))
    if not value or raw in ("~", "null"):
        return ""
    return clean(value if isinstance(value, str) else raw).strip()


def _as_plain(raw: str) -> str:
    return " ".join(line.strip() for line in raw.split("\n") if line.strip() and not line.startswith("#"))


def _departures(name: str, description: str, folder: str, raw_description: str) -> list[str]:
    raw = raw_description.strip()
    checks = {
        "Its name is not in the specified form: up to 64 lowercase letters, digits and hyphens.": (
            len(name) > 64 or not _SPECIFIED_NAME.fullmatch(name)
        ),
        f"Its name {quoted(name)} differs from its folder's.": folder not in ("", name),
        "Its description is longer than the specified 1,024 characters. It is kept whole.": len(description)
        > 1024,
        "Its description ends at ' #', which starts a YAML comment. Quote it to keep the rest.": (
            raw[:1] not in "\"'|>" and " #" in raw and " #" not in description
        ),
    }
    return [warning for warning, applies in checks.items() if applies]
