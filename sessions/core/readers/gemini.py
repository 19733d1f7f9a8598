"""Gemini CLI's chats: a log of changes to a list of messages, or in older files the list itself."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from sessions.core.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    join_pieces,
)

_ROLES = {"user": "user", "gemini": "assistant"}
_INJECTED = ("<session_context>", "<hook_context>", "<state_snapshot>")
_ATTACHED_FILES = "--- Content from referenced files ---"


def recognises(entry: Entry) -> bool:
    return "sessionId" in entry and "projectHash" in entry


def read(entries: Iterable[Entry]) -> Iterator[History]:
    history = History("")
    messages: dict[str, tuple[str, str, datetime | None]] = {}

    def put(message: Entry) -> None:
        if key := as_id(message.get("id")):
            role = _ROLES.get(as_text(message.get("type")), "")
            messages[key] = (role, _prose(message, role) if role else "", as_time(message.get("timestamp")))
            history.model = as_text(message.get("model")) or history.model
            history.messages += 1

    for entry in entries:
        if "$rewindTo" in entry:
            target = as_id(entry["$rewindTo"])
            while target in messages:
                messages.popitem()
        elif "$set" in entry or recognises(entry):
            facts = as_object(entry.get("$set", entry))
            if facts.get("kind") == "subagent":
                return
            history.id = history.id or as_id(facts.get("sessionId"))
            history.title = as_text(facts.get("summary")) or history.title
            history.project = history.project or as_text(next(iter(as_list(facts.get("directories"))), ""))
            history.started_at = history.started_at or as_time(facts.get("startTime"))
            if isinstance(facts.get("messages"), list):
                messages.clear()
                for message in facts["messages"]:
                    put(as_object(message))
        else:
            put(entry)
    for key, (role, text, at) in messages.items() if history.id else ():
        history.add(f"gemini:{history.id}:{key}", role, text, at)
    yield history


def _prose(message: Entry, role: str) -> str:
    content = message.get("displayContent") or message.get("content")
    parts = [
        {"text": part} if isinstance(part, str) else as_object(part) for part in as_list(content) or [content]
    ]
    pieces = [as_text(part.get("text")) for part in parts if not part.get("thought")]
    if role == "assistant":
        return join_pieces(pieces)
    if any("functionResponse" in part for part in parts):
        return ""
    typed = join_pieces(piece for piece in pieces if not piece.lstrip().startswith(_INJECTED))
    return typed.partition(_ATTACHED_FILES)[0].strip()


FORMAT = HistoryFormat("gemini", "Gemini CLI", recognises, read, rank=50)
