"""Hermes Agent's `state.db`.

Compacting, branching and retrying all write messages again, with new ids and often new times. So a turn's key is its
session, its text and how often that was said before, and the copies are told by the way in which they were written.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from alembic_client.errors import AlembicError
from alembic_client.files.jsonl import parse_json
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
    parse_object,
)
from alembic_client.histories.readers._hermes_text import read_content, typed_part, without_summary
from alembic_client.text import quoted

_OWN_SESSIONS = ("subagent", "curator", "tool", "kanban")
_PROMPTED_BY = {"cron": programs.SCHEDULED, "webhook": programs.NOTICE}
_ONE_BATCH = timedelta(microseconds=3)  # A compaction stamps its rows a microsecond apart.
_TYPING_TAKES = timedelta(seconds=1)
_REFUSAL = re.compile(r"BLOCKED: (?:User denied|[\w ]+ denied by user)")
_REASON = re.compile(r'Reason given by the user: "(.+)"\. The user has NOT', re.DOTALL)
_NO_ANSWER = re.compile(
    r"The user did not provide a response|\[(?:user did not respond|oneshot mode|clarify )"
)
_STEERING = re.compile(
    r"\n\n\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n(.*?)\n\[/OUT-OF-BAND USER MESSAGE\]", re.DOTALL
)


@dataclass(slots=True)
class _Message:
    role: str
    text: str
    at: datetime | None
    calls: list[Entry]
    row: Entry

    @property
    def signature(self) -> str:
        """Return what identifies a message. The same for a copy, whose calls' arguments may have been cut."""
        return fingerprint(str([self.role, self.text, [call.get("id") for call in self.calls]]))

    @property
    def is_blank(self) -> bool:
        return not self.calls and (not self.text or bool(programs.find_program(self.text)))


def read(database: Database, ident: object, on_bad_row: OnBadRow) -> History:
    session = _find_session(database, ident)
    history = History(
        as_id(ident),
        title=as_text(session.get("title")),
        project=as_text(session.get("cwd") or session.get("git_repo_root")),
        branch=as_text(session.get("git_branch")),
        model=as_text(session.get("model")),
        started_at=as_time(session.get("started_at")),
    )
    marks = parse_object(session.get("model_config"))
    if session.get("source") in _OWN_SESSIONS or "_delegate_from" in marks:
        return history
    copies = _Copies(database, ident)
    parent = _find_session(database, session.get("parent_session_id"))
    if parent and ("_branched_from" in marks or parent.get("end_reason") in ("compression", "branched")):
        history.parent = as_id(parent["id"])
        history.project = history.project or _find_folder(database, parent)
        copies.inherited = {one.signature for one in _select(database, parent["id"])}
    elif parent and not session.get("session_key"):  # Older releases marked a subagent in no other way.
        return history
    reader = _Reader(history, _PROMPTED_BY.get(as_text(session.get("source")), ""))
    is_copy = False
    for message in _select(database, ident):
        history.messages += 1
        if message.row.get("tool_calls") not in (None, "", "[]") and not message.calls:
            on_bad_row(
                f"The tool calls of message {quoted(message.row['id'])} are damaged, and were left out."
            )
        if message.role == "tool":
            if not is_copy:
                reader.take_result(message)
        elif not (is_copy := copies.includes(message)):
            reader.take(message)
    return history


def _find_session(database: Database, ident: object) -> Entry:
    return next(database.select("SELECT * FROM sessions WHERE id = ?", ident), {})


def _find_folder(database: Database, session: Entry) -> str:
    """Return the folder that a session ran in. A branch records none of its own."""
    seen = set()
    while session and not session.get("cwd") and session["id"] not in seen:
        seen.add(session["id"])
        session = _find_session(database, session.get("parent_session_id"))
    return as_text(session.get("cwd"))


def _select(database: Database, ident: object) -> Iterator[_Message]:
    for row in database.select("SELECT * FROM messages WHERE session_id = ? ORDER BY id", ident):
        # What is `observed` was said in a group chat, and not to the assistant.
        if row["role"] in ("user", "assistant", "tool") and not row.get("observed"):
            calls, text = [], read_content(row["content"])
            if row.get("tool_calls"):
                with suppress(AlembicError):
                    calls = list(map(as_object, as_list(parse_json(as_text(row["tool_calls"])))))
            if row["role"] != "tool":
                text = without_summary(text)
            if row["role"] == "user":
                text = typed_part(text)
            yield _Message(row["role"], text, as_time(row["timestamp"]), calls, row)


class _Copies:
    """People repeat themselves, so the same text is not enough to make a copy."""

    def __init__(self, database: Database, ident: object) -> None:
        rows = database.select("SELECT timestamp FROM messages WHERE session_id = ?", ident)
        times = sorted(set(filter(None, (as_time(row["timestamp"]) for row in rows))))
        self.batched = {at for pair in pairwise(times) if pair[1] - pair[0] <= _ONE_BATCH for at in pair}
        self.compacted: dict[str, set[datetime | None]] = {}
        self.inherited: set[str] = set()
        """The parent's messages, for as long as the session's own have not begun."""
        self.latest = as_time(_find_session(database, ident).get("started_at"))
        self.is_first = True

    def includes(self, message: _Message) -> bool:
        signature, at = message.signature, message.at
        is_long_after = at and self.latest and at - self.latest > _TYPING_TAKES
        is_after_pause = not self.is_first and is_long_after
        if is_after_pause or not (signature in self.inherited or message.is_blank):
            self.inherited = set()
        self.latest, self.is_first = max(filter(None, (at, self.latest)), default=None), False
        earlier = self.compacted.get(signature)
        is_copy = signature in self.inherited or bool(earlier and (at in earlier or at in self.batched))
        if message.row.get("compacted"):
            self.compacted.setdefault(signature, set()).add(at)
        return is_copy


class _Reader:
    def __init__(self, history: History, prompted_by: str) -> None:
        self.history, self.prompted_by = history, prompted_by
        self.said = Counter[tuple[str, str]]()

    def take(self, message: _Message) -> None:
        key = self._key(message.role, message.text)
        if message.role == "assistant":
            self.history.add(key, "assistant", "" if message.text == "(empty)" else message.text, message.at)
        elif self.prompted_by:
            self.history.disowned[key] = self.prompted_by
        else:
            self.history.add_typed(key, [message.text], message.at)
        for call in message.calls:
            function = as_object(call.get("function", call))
            self.history.act_again(
                as_id(call.get("id")), as_text(function.get("name")), function.get("arguments")
            )

    def take_result(self, message: _Message) -> None:
        history, call = self.history, as_id(message.row.get("tool_call_id"))
        # Warnings, and what the person typed meanwhile, follow the result's one line of JSON.
        result = parse_object(message.text.partition("\n\n")[0])
        error, action = as_text(result.get("error")), history.find_call(call)
        history.note_output(call, result.get("output"))
        if _REFUSAL.match(error):
            history.fail(call, REFUSED)
            self._add_typed("reason", _REASON.findall(error), message.at)
        elif error or result.get("success") is False:
            history.fail(call, error or as_text(result.get("message")))
        elif result.get("exit_code"):
            history.fail(call, f"Exit code {result['exit_code']}\n{as_text(result.get('output'))}")
        elif message.text.startswith("Error executing tool"):
            history.fail(call, message.text)
        elif action and action.tool == "clarify":
            question, answer = as_text(result.get("question")), as_text(result.get("user_response"))
            if not _NO_ANSWER.match(answer):
                history.add_answers(self._key("clarify", question + answer), [(question, answer)], message.at)
        if message.text.endswith("[/OUT-OF-BAND USER MESSAGE]"):
            self._add_typed("steer", _STEERING.findall(message.text)[-1:], message.at)

    def _add_typed(self, kind: str, texts: list[str], at: datetime | None) -> None:
        for text in texts:
            self.history.add_typed(self._key(kind, text), [text], at)

    def _key(self, kind: str, text: str) -> str:
        said = kind, fingerprint(text)
        self.said[said] += 1
        return f"hermes:{self.history.id}:{kind}:{said[1]}:{self.said[said]}"


FORMAT = DatabaseFormat(
    "hermes",
    "Hermes Agent",
    {
        "sessions": {"id", "source", "started_at"},
        "messages": {"id", "session_id", "role", "content", "timestamp"},
    },
    "SELECT id FROM sessions WHERE id IS NOT NULL ORDER BY started_at, id",
    read,
    rank=80,
)
