"""OpenCode's `opencode.db`: sessions of messages of parts, the last two as JSON."""

import re
from collections.abc import Iterator
from datetime import datetime

from alembic_client.files.sqlite import Database
from alembic_client.histories import programs
from alembic_client.histories.calls import REFUSED
from alembic_client.histories.databases import DatabaseFormat, OnBadRow
from alembic_client.histories.history import (
    Entry,
    History,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
    parse_object,
)
from alembic_client.text import quoted

_UNTITLED = re.compile(r"New session - \d{4}-")
_REFUSAL = re.compile(r"(?:Error: )?The user (?:rejected permission|dismissed this question)")
_REASON = re.compile(r"with the following feedback: (.+)", re.DOTALL)
_OWN_COMMAND = "The following tool was executed by the user"
_SKILL = re.compile(
    r"^Base directory for this skill: .*?([^\\/\n]+)\nRelative paths in this skill.*", re.MULTILINE
)
_INIT = re.compile(
    r"Create or update `AGENTS\.md` for this repository\..*?\(honor these\):(.*?)\n## How to", re.DOTALL
)


def read(database: Database, ident: object, on_bad_row: OnBadRow) -> History:
    def select(table: str, owner: str, value: object, order: str) -> Iterator[tuple[Entry, Entry]]:
        for row in database.select(f"SELECT * FROM {table} WHERE {owner} = ? ORDER BY {order}", value):
            if data := parse_object(row["data"]):
                yield row, data
            else:
                on_bad_row(f"The {table} {quoted(row['id'])} is not a JSON object, and was left out.")

    session = next(database.select("SELECT * FROM session WHERE id = ?", ident), {})
    title = as_text(session.get("title"))
    reader = _Reader(
        History(
            as_id(ident),
            title="" if _UNTITLED.match(title) else title,
            project=as_text(session.get("directory")),
            started_at=as_time(session.get("time_created")),
        )
    )
    for row, message in select("message", "session_id", ident, "time_created, id"):
        reader.take(row, message, list(select("part", "message_id", row["id"], "id")))
    return reader.history


class _Reader:
    def __init__(self, history: History) -> None:
        self.history = history
        self.own_commands: set[str] = set()
        """The messages by which the person ran a command. Their replies are not the assistant's doing."""
        self.prompts: set[str] = set()
        self.may_replay = False
        """After a prompt that didn't fit, a compaction sends it again."""

    def take(self, row: Entry, message: Entry, parts: list[tuple[Entry, Entry]]) -> None:
        self.history.messages += 1
        # A fork's copies get new ids and keep their times, so a key holds neither an id nor the session.
        key, at = f"opencode:{as_id(row['time_created'])}", as_time(row["time_created"])
        if message.get("role") == "user":
            self._take_prompt(as_id(row["id"]), key, [part for _, part in parts], at)
        elif not message.get("summary") and as_id(message.get("parentID")) not in self.own_commands:
            self.history.model = as_text(message.get("modelID")) or self.history.model
            for part_row, part in parts:
                if part.get("type") == "tool":
                    _take_call(self.history, as_id(part_row["id"]), key, part)
                elif text := _said(part):
                    self.history.add(f"{key}:assistant:{fingerprint(text)}", "assistant", text, at)
                    if not (_time(message, "completed") or _time(part, "end")):
                        self.history.turns[-1].open_since = as_time(part_row.get("time_updated")) or at

    def _take_prompt(self, ident: str, key: str, parts: list[Entry], at: datetime | None) -> None:
        for part in parts:
            if part.get("synthetic") and part.get("text") == _OWN_COMMAND:
                self.own_commands.add(ident)
            elif (text := _typed_part(_said(part))) and not (self.may_replay and text in self.prompts):
                self.prompts.add(text)
                self.history.add_typed(f"{key}:user:{fingerprint(text)}", [text], at)
        self.may_replay = any(part.get("type") == "compaction" and part.get("overflow") for part in parts)


def _said(part: Entry) -> str:
    is_prose = part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    return join_pieces([as_text(part.get("text"))]) if is_prose else ""


def _typed_part(text: str) -> str:
    """Return the part of a prompt that the person typed.

    A command is stored as what it expands to. Only a skill and `/init` can be told from a prompt.
    """
    if init := _INIT.match(text):
        return programs.as_command("init", init[1])
    if skill := _SKILL.search(text):
        return programs.as_command(skill[1], text[skill.end() :])
    return programs.unwrap(text)


def _time(holder: Entry, name: str) -> datetime | None:
    return as_time(as_object(holder.get("time")).get(name))


def _take_call(history: History, call: str, key: str, part: Entry) -> None:
    state = as_object(part.get("state"))
    if state.get("status") == "pending":  # Its arguments are still arriving.
        return
    history.act(call, as_text(part.get("tool")), state.get("input"))
    key, at = f"{key}:{as_id(part.get('callID'))}", _time(state, "end")
    error, details = as_text(state.get("error")), as_object(state.get("metadata"))
    history.note_output(call, state.get("output"))
    if _REFUSAL.match(error):
        history.fail(call, REFUSED)
        history.add_typed(f"{key}:reason", _REASON.findall(error), at)
    elif state.get("status") == "error":
        history.fail(call, error)
    elif details.get("exit"):
        history.fail(call, f"Exit code {details['exit']}\n{as_text(state.get('output'))}")
    elif part.get("tool") == "question":
        asked = as_list(as_object(state.get("input")).get("questions"))
        answers = [
            (as_text(as_object(one).get("question")), join_pieces(map(as_text, as_list(chosen))))
            for one, chosen in zip(asked, as_list(details.get("answers")), strict=False)
        ]
        history.add_answers(key, answers, at)


FORMAT = DatabaseFormat(
    "opencode",
    "OpenCode",
    {
        "session": {"id", "parent_id", "time_created"},
        "message": {"id", "session_id", "time_created", "data"},
        "part": {"id", "message_id", "data"},
    },
    # A session with a parent is a subagent's. A fork has none.
    "SELECT id FROM session WHERE parent_id IS NULL AND id IS NOT NULL ORDER BY time_created, rowid",
    read,
    rank=90,
)
