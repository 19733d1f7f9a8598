"""Pi's sessions: a tree of entries, read in file order so that rewinds and compactions lose nothing."""

import re
from collections.abc import Iterable, Iterator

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

# Results, shell commands, summaries and extensions' messages have roles of their own.
_NOT_SAID = (
    "toolResult",
    "bashExecution",
    "branchSummary",
    "compactionSummary",
    "custom",
    "hookMessage",
    "system",
)
_SKILL = re.compile(r'<skill name="([^"\n]+)" location="[^"\n]*">\n.*\n</skill>', re.DOTALL)
_ATTACHED_FILES = re.compile(r'\A(?:<file name="[^"\n]*">.*?</file>\n?)+', re.DOTALL)
_ID_IN_PATH = re.compile(r"_([\w-]+?)\.jsonl\Z")


def recognises(entry: Entry) -> bool:
    if entry.get("type") == "session":
        return {"id", "cwd", "timestamp"} <= entry.keys()
    return (
        entry.get("type") == "message" and "parentId" in entry and "role" in as_object(entry.get("message"))
    )


def read(entries: Iterable[Entry]) -> Iterator[History]:
    history, seen = History(""), set[str]()
    for entry in entries:
        # Where the first line is damaged, the first that is left names the session.
        history.id = history.id or as_id(entry.get("id"))
        match entry.get("type"):
            case "session":
                history.project = as_text(entry.get("cwd"))
                history.started_at = as_time(entry.get("timestamp"))
                name = re.split(r"[\\/]", as_text(entry.get("parentSession")))[-1][-300:]
                history.parent = as_id(parent[1]) if (parent := _ID_IN_PATH.search(name)) else ""
            case "session_info":
                history.title = as_text(entry.get("name"))
            case _ if "message" in entry:
                _take_message(history, entry, seen)
    if history.id:
        yield history


def _take_message(history: History, entry: Entry, seen: set[str]) -> None:
    history.messages += 1
    message, at = as_object(entry.get("message")), as_time(entry.get("timestamp"))
    role, pieces = message.get("role"), text_pieces(message.get("content"), "text")
    if role == "toolResult":
        history.note_output(as_id(message.get("toolCallId")), message.get("content"))
    if role == "toolResult" and message.get("isError"):
        history.fail(as_id(message.get("toolCallId")), join_pieces(pieces))
    if role not in ("user", "assistant"):
        if role not in _NOT_SAID:
            history.unread += len(pieces)
        return
    blocks = list(map(as_object, as_list(message.get("content"))))
    history.unread += sum("text" in block and block.get("type") != "text" for block in blocks)
    # A fork copies entries with their times. Their ids are short, and the oldest files get them only when reopened.
    key = (
        f"pi:{role}:{as_id(entry.get('timestamp')) or as_id(entry.get('id'))}:{fingerprint(''.join(pieces))}"
    )
    if (line := f"{key}:{as_id(entry.get('id'))}") in seen:
        return
    seen.add(line)
    if role == "user":
        history.add_typed(key, list(map(_typed_part, pieces)), at)
        return
    history.model = as_text(message.get("model")) or history.model
    history.add(key, "assistant", join_pieces(pieces), at)
    for block in blocks:
        if block.get("type") == "toolCall":
            history.act_again(as_id(block.get("id")), as_text(block.get("name")), block.get("arguments"))


def _typed_part(piece: str) -> str:
    text = _ATTACHED_FILES.sub("", piece)
    if skill := _SKILL.match(text):
        return programs.as_command(f"skill:{skill[1]}", text[skill.end() :])
    return text


FORMAT = HistoryFormat("pi", "Pi", recognises, read, rank=70)
