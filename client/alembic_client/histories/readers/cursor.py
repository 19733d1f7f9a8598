"""Cursor's `agent-transcripts/ID/ID.jsonl`. Its lines hold no id, folder, model or tool's result."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from alembic_client.files.inputs import File
from alembic_client.histories import programs
from alembic_client.histories.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
    text_pieces,
)

_QUERY = re.compile(r"(?:^|(?<=>))<user_query>(.*)</user_query>", re.DOTALL | re.MULTILINE)
_CONTEXT = re.compile(r"\s*<([a-z_]+)[^>]*>.*</[a-z_]+>\s*", re.DOTALL)
_TIME = re.compile(r"<timestamp>\w+, (\w{3} \d+, \d{4}, \d+:\d\d)\s([AP]M) \(UTC(?:([+-]\d+)(?::(\d\d))?)?\)")
_THOUGHT = "[REDACTED]"


def recognises(entry: Entry) -> bool:
    return entry.keys() == {"role", "message"} and "content" in as_object(entry["message"])


def read(entries: Iterable[Entry]) -> Iterator[History]:
    history, ties = History(""), Counter[str]()
    for entry in entries:
        role, content = entry.get("role"), as_object(entry.get("message")).get("content")
        if role not in ("user", "assistant"):
            continue
        history.messages += 1
        pieces = text_pieces(content, "text")
        text = join_pieces(piece.rstrip().removesuffix(_THOUGHT) for piece in pieces)
        # An edited prompt cuts the file short, so a place in it names no turn.
        ties[stem := f"{role}:{fingerprint(text)}"] += 1
        if role == "user":
            typed = _QUERY.findall(text) or [piece for piece in pieces if not _CONTEXT.fullmatch(piece)]
            history.add_typed(f"{stem}:{ties[stem]}", typed, _read_time(text))
        else:
            history.add(f"{stem}:{ties[stem]}", role, text, None)
        for block in map(as_object, as_list(content)):
            if block.get("type") == "tool_use":
                history.act("", as_text(block.get("name")), block.get("input"))
    yield history


def complete(history: History, file: File) -> None:
    """Add what only the file's path and time tell."""
    history.id = as_id(file.checkpoint.session if file.checkpoint else file.name.partition(".")[0])
    for turn in history.turns:
        turn.key = f"cursor:{history.id}:{turn.key}"
    history.disowned = {f"cursor:{history.id}:{key}": why for key, why in history.disowned.items()}
    if file.modified and not any(turn.at for turn in history.turns):
        history.started_at = as_time(file.modified)
    parts = file.location.absolute().parts if file.location else file.parts
    if parts[-2:-1] == ("subagents",):
        history.disown_all(programs.AGENT)
    elif file.location and "agent-transcripts" in parts[1:]:
        slug = parts[parts.index("agent-transcripts") - 1]
        history.project = _find_folder(Path(file.location.absolute().anchor), re.sub(r"^[a-zA-Z]-", "", slug))


def _find_folder(parent: Path, slug: str) -> str:
    """Return the folder on this machine whose path, with hyphens for all punctuation, is the slug."""
    with suppress(OSError):
        for child in sorted(parent.iterdir()):
            name = re.sub(r"[^a-zA-Z0-9]+", "-", child.name).strip("-")
            if name and f"{slug}-".startswith(f"{name}-") and child.is_dir():
                rest = slug[len(name) + 1 :]
                if found := _find_folder(child, rest) if rest else str(child):
                    return found
    return ""


def _read_time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if found := _TIME.search(text):
            told = f"{found[1]} {found[2]} {(found[3] or '+0').zfill(3)}{found[4] or '00'}"
            return datetime.strptime(told, "%b %d, %Y, %I:%M %p %z").astimezone(UTC)
    return None


FORMAT = HistoryFormat("cursor", "Cursor", recognises, read, complete=complete)
