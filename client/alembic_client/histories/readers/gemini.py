"""Gemini CLI's chats: a log of changes to a list of messages, or in older files the list itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from more_itertools import map_reduce

from alembic_client.histories import programs
from alembic_client.histories.calls import REFUSED
from alembic_client.histories.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    join_pieces,
    parse_object,
)

_ROLES = {"user": "user", "gemini": "assistant"}
_ACKNOWLEDGEMENT = re.compile(r"Got it\. Thanks for the (?:additional )?context!")
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_REASON = re.compile(r"User feedback: (.+?)(?:\n\nThe plan is stored at|\Z)", re.DOTALL)
_BRIEF_BEFORE_PROMPT = re.compile(r"\A<hook_context>.*?</hook_context>\s+(?=\S)", re.DOTALL)
_ATTACHED_FILES = "--- Content from referenced files ---"


def recognises(entry: Entry) -> bool:
    return "sessionId" in entry and "projectHash" in entry


@dataclass
class _Message:
    role: str
    pieces: list[str]
    at: datetime | None
    calls: list[Entry]

    @property
    def text(self) -> str:
        return join_pieces(self.pieces)


class _Chat:
    """The list of messages, as the log's changes leave it."""

    def __init__(self) -> None:
        self.history = History("")
        self.messages: dict[str, _Message] = {}
        self.originals: dict[str, str] = {}
        """Of each copy that a compression made."""

    def put(self, entry: Entry) -> None:
        if (key := as_id(entry.get("id"))) and key not in self.originals:
            self.messages[key] = _read_message(entry)
            self.history.model = as_text(entry.get("model")) or self.history.model
            self.history.messages += entry.get("type") not in ("info", "warning", "error")

    def rewind(self, key: str) -> None:
        while self.originals.get(key, key) in self.messages:
            self.messages.popitem()

    def replace(self, entries: list[Entry]) -> None:
        """Apply a line that replaces the list of messages.

        A compression leaves a summary and copies of the last messages. What it drops was still said.
        """
        listed = [(as_id(entry.get("id")), _read_message(entry)) for entry in entries]
        if not any(
            one.role == "user" and programs.find_program(one.text) == programs.SUMMARY
            for _, one in listed[:3]
        ):
            self.messages.clear()
        earlier = map_reduce(self.messages.items(), lambda pair: (pair[1].role, pair[1].text), itemgetter(0))
        for key, message in reversed(listed):
            if key not in self.messages and (same := earlier.get((message.role, message.text))):
                self.originals.setdefault(key, same.pop())
        for entry in entries:
            self.put(entry)

    def finish(self) -> History:
        history, is_after_program = self.history, False
        for ident, message in self.messages.items() if history.id else ():
            key = f"gemini:{history.id}:{ident}"
            if message.role == "user":
                history.add_typed(key, message.pieces, message.at)
            elif is_after_program and _ACKNOWLEDGEMENT.fullmatch(message.text):
                history.disowned[key] = programs.NOTICE
            else:
                history.add(key, message.role, message.text, message.at)
            is_after_program = key in history.disowned
            for number, call in enumerate(message.calls):
                _take_call(history, f"{key}:{number}", call)
        history.disowned |= {f"gemini:{history.id}:{copy}": programs.COPY for copy in self.originals}
        return history


def read(entries: Iterable[Entry]) -> Iterator[History]:
    chat = _Chat()
    history = chat.history
    for entry in entries:
        if "$rewindTo" in entry:
            chat.rewind(as_id(entry["$rewindTo"]))
        elif "$set" in entry or recognises(entry):
            facts = as_object(entry.get("$set", entry))
            if facts.get("kind") == "subagent":
                return
            history.id = history.id or as_id(facts.get("sessionId"))
            history.title = as_text(facts.get("summary")) or history.title
            history.project = history.project or as_text(next(iter(as_list(facts.get("directories"))), ""))
            history.started_at = history.started_at or as_time(facts.get("startTime"))
            if isinstance(facts.get("messages"), list):
                chat.replace(list(map(as_object, facts["messages"])))
        else:
            chat.put(entry)
    yield chat.finish()


def _read_message(entry: Entry) -> _Message:
    role = _ROLES.get(as_text(entry.get("type")), "")
    content = entry.get("displayContent") or entry.get("content")
    parts = [
        {"text": part} if isinstance(part, str) else as_object(part) for part in as_list(content) or [content]
    ]
    pieces = [as_text(part.get("text")) for part in parts if role and not part.get("thought")]
    pieces = [_BRIEF_BEFORE_PROMPT.sub("", piece) for piece in pieces]
    if role == "user" and any("functionResponse" in part for part in parts):
        pieces = []
    elif (
        role == "user"
        and (last := next((n for n, piece in enumerate(pieces) if _ATTACHED_FILES in piece), -1)) >= 0
    ):
        pieces = [*pieces[:last], pieces[last].partition(_ATTACHED_FILES)[0]]
    calls = list(map(as_object, as_list(entry.get("toolCalls"))))
    return _Message(role, pieces, as_time(entry.get("timestamp")), calls)


def _take_call(history: History, key: str, call: Entry) -> None:
    history.act(key, as_text(call.get("name")), call.get("args"))
    first = as_object(next(iter(as_list(call.get("result"))), None))
    response = as_object(as_object(first.get("functionResponse")).get("response"))
    output, at = as_text(response.get("output")), as_time(call.get("timestamp"))
    history.note_output(key, output)
    if call.get("status") == "cancelled":
        history.fail(key, REFUSED)
        if reason := _REASON.search(as_text(response.get("error"))):
            history.add_typed(f"{key}:reason", [reason[1]], at)
    elif call.get("status") == "error" or (
        call.get("name") == "run_shell_command" and _EXIT_CODE.search(output)
    ):
        history.fail(key, as_text(response.get("error")) or output or as_text(call.get("resultDisplay")))
    elif call.get("name") == "ask_user":
        asked, answers = (
            as_list(as_object(call.get("args")).get("questions")),
            as_object(parse_object(output).get("answers")),
        )
        history.add_answers(
            key,
            [
                (as_text(as_object(one).get("question")), as_text(answers.get(str(n))))
                for n, one in enumerate(asked)
            ],
            at,
        )
    elif call.get("name") == "exit_plan_mode" and (reason := _REASON.search(output)):
        history.add_typed(f"{key}:reason", [reason[1]], at)


FORMAT = HistoryFormat("gemini", "Gemini CLI", recognises, read, rank=50)
