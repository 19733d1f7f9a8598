"""Codex rollouts: flat, enveloped and paginated.

Each message is written in more than one stream. One stream is chosen; they are never merged by text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sessions.core.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
    text_pieces,
)

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|turn_aborted|user_shell_command"
    r"|subagent_notification|recommended_plugins|skill)>)"
)
_FLAT_FOLDER = re.compile(r"<cwd>([^<]{1,1000})</cwd>")
_REQUEST = "## My request for Codex:"
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
# A fork's copies are written in one burst.
_BURST = timedelta(seconds=1)


@dataclass
class _Said:
    stream: str
    role: str
    pieces: list[str]
    at: datetime | None
    inherited: bool


@dataclass
class _Rollout:
    history: History | None = None
    tasks: list[list[_Said]] = field(default_factory=lambda: [[]])
    is_machine: bool = False
    inheriting: bool = False
    burst_at: datetime | None = None


def recognises(entry: Entry) -> bool:
    if entry.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"):
        return isinstance(entry.get("payload"), dict)
    return entry.get("record_type") == "state" or {"id", "timestamp", "instructions"} <= entry.keys()


def read(entries: Iterable[Entry]) -> Iterator[History]:
    rollout, messages = _Rollout(), 0
    for entry in entries:
        kind, payload = entry.get("type"), as_object(entry.get("payload"))
        if kind == "session_meta" or (kind is None and "id" in entry and "timestamp" in entry):
            _take_header(rollout, payload or entry, as_time(entry.get("timestamp")))
        elif rollout.history is not None:
            _take(rollout, rollout.history, entry, payload)
        else:
            messages += "message" in (kind, payload.get("type"))
        if rollout.is_machine:
            return
    if rollout.history is None:  # With no header there is no id, so nothing could be stored exactly once.
        yield History("", messages=messages)
    else:
        yield _with_turns(rollout.history, rollout.tasks)


def _take_header(rollout: _Rollout, header: Entry, written_at: datetime | None) -> None:
    if rollout.history is None:
        if ident := as_id(header.get("id")):
            started_at = as_time(header.get("timestamp")) or written_at
            parent = as_id(header.get("forked_from_id"))
            rollout.history = History(
                ident,
                project=as_text(header.get("cwd")),
                started_at=started_at,
                parent=parent,
                remote=as_text(as_object(header.get("git")).get("repository_url")),
            )
            rollout.is_machine = not {"subagent", "internal"}.isdisjoint(as_object(header.get("source")))
    elif rollout.history.parent and header.get("id") != rollout.history.id:  # The parent's, before its turns.
        rollout.inheriting, rollout.burst_at = True, written_at


def _take(rollout: _Rollout, history: History, entry: Entry, payload: Entry) -> None:
    kind, event = entry.get("type"), as_text(payload.get("type"))
    if rollout.burst_at and (at := as_time(entry.get("timestamp"))):
        rollout.inheriting = at - rollout.burst_at < _BURST
        rollout.burst_at = at if rollout.inheriting else None

    def say(stream: str, role: str, pieces: list[str]) -> None:
        history.messages += 1
        rollout.tasks[-1].append(
            _Said(stream, role, pieces, as_time(entry.get("timestamp")), rollout.inheriting)
        )

    if kind == "turn_context":
        history.model = as_text(payload.get("model")) or history.model
    elif kind == "message" or (kind == "response_item" and event == "message"):
        message = payload or entry
        if (role := message.get("role")) in ("user", "assistant"):
            pieces = text_pieces(message.get("content"), "input_text", "output_text")
            say("response" if payload else "flat", role, pieces)
            if not history.project and pieces and _INJECTED.match(pieces[0]):
                history.project = next(iter(_FLAT_FOLDER.findall(pieces[0])), "")
    elif kind != "event_msg":
        return
    elif event == "task_started":
        rollout.tasks.append([])
        # A copied task keeps its own start, in whole seconds, though its lines are stamped anew.
        if history.parent and history.started_at and (started_at := as_time(payload.get("started_at"))):
            rollout.inheriting = started_at < history.started_at.replace(microsecond=0)
            rollout.burst_at = None
    elif event in _EVENT_ROLES:
        say("event", _EVENT_ROLES[event], [as_text(payload.get("message"))])
    elif event == "item_completed":
        item = as_object(payload.get("item"))
        if role := _ITEM_ROLES.get(as_text(item.get("type"))):
            say("item", role, text_pieces(item.get("content"), "text", "Text"))
        elif item.get("type") == "Plan":
            say("plan", "assistant", [as_text(item.get("text"))])


def _chosen(tasks: list[list[_Said]]) -> Iterator[_Said]:
    """Events where there are any, since only the raw items hold injected text."""
    everything = [said for task in tasks for said in task]
    has_events = any(said.stream in ("event", "item") for said in everything)
    has_raw_reply = any(said.stream == "response" and said.role == "assistant" for said in everything)
    for task in tasks:  # By task, because a thread can be resumed under a release that writes the other kind.
        stream = "event" if any(said.stream == "event" for said in task) else "item"
        if has_raw_reply and not has_events:
            stream = "response"
        yield from (said for said in task if said.stream in (stream, "plan", "flat"))


def _with_turns(history: History, tasks: list[list[_Said]]) -> History:
    ties: Counter[str] = Counter()
    for said in _chosen(tasks):
        if said.inherited:
            history.inherited += 1
            continue
        # Positions and item ids both change when Codex migrates a file. The time and the words don't.
        moment = f"{said.at:%Y%m%dT%H%M%S.%f}" if said.at else ""
        key = f"codex:{history.id}:{said.role}:{moment}:{fingerprint(join_pieces(said.pieces))}"
        pieces = map(_typed_part, said.pieces) if said.role == "user" else said.pieces
        history.add(f"{key}:{ties[key]}", said.role, join_pieces(pieces), said.at)
        ties[key] += 1
    return history


def _typed_part(piece: str) -> str:
    is_image_tag = piece.strip() == "</image>" or re.fullmatch(r"<image(?: name=[^>]*)?>", piece.strip())
    return "" if is_image_tag or _INJECTED.match(piece) else piece.rpartition(_REQUEST)[2]


FORMAT = HistoryFormat("codex", "Codex", recognises, read, rank=20)
