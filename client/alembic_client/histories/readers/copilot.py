"""GitHub Copilot CLI's `events.jsonl`. A fork copies events with their ids, so keys leave the session out."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from alembic_client.histories import programs
from alembic_client.histories.calls import REFUSED
from alembic_client.histories.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
)

_ANSWER = re.compile(r"User (?:selected|responded): ?(.+)", re.DOTALL)
_REASON = re.compile(r"User feedback:\s*(.+?)(?:\n\nPlease update the plan based on|\Z)", re.DOTALL)
_EXIT_CODE = re.compile(r"<[^<>\n]*with exit code -?[1-9]\d*>\s*\Z")


def recognises(entry: Entry) -> bool:
    return entry.get("type") in ("session.start", "user.message", "assistant.message") and isinstance(
        entry.get("data"), dict
    )


def read(entries: Iterable[Entry]) -> Iterator[History]:
    history, seen = History(""), set[str]()
    for entry in entries:
        kind, data, at = entry.get("type"), as_object(entry.get("data")), as_time(entry.get("timestamp"))
        ident = as_id(entry.get("id")) or fingerprint(str(entry))
        if entry.get("agentId") or data.get("parentToolCallId") or ident in seen:  # A subagent's, or a copy.
            continue
        seen.add(ident)
        key = f"copilot:{ident}"
        # Where the first line is damaged, the first that is left names the session.
        history.id = history.id or as_id(data.get("sessionId")) or ident
        history.started_at = history.started_at or at
        match kind:
            case "session.start" | "session.resume" | "session.context_changed":
                _take_context(history, as_object(data.get("context", data)))
            case "session.title_changed":
                history.title = as_text(data.get("title"))
            case "user.message":
                history.messages += 1
                if data.get("source") not in (None, "", "user") or data.get("isAutopilotContinuation"):
                    history.disowned[key] = programs.NOTICE
                else:
                    history.add_typed(key, [programs.unwrap(as_text(data.get("content")))], at)
            case "assistant.message":
                history.messages += 1
                history.model = as_text(data.get("model")) or history.model
                history.add(key, "assistant", join_pieces([as_text(data.get("content"))]), at)
            case "session.task_complete":
                history.add(key, "assistant", join_pieces([as_text(data.get("summary"))]), at)
            case "tool.execution_start":
                _take_call(history, data)
            case "tool.execution_complete":
                _take_result(history, key, data, at)
    yield history


def _take_context(history: History, context: Entry) -> None:
    history.project = history.project or as_text(context.get("cwd"))
    history.branch = as_text(context.get("branch")) or history.branch
    host, repository = as_text(context.get("repositoryHost")), as_text(context.get("repository"))
    if host and repository and not history.remote:
        history.remote = f"https://{host}/{repository}"


def _take_call(history: History, data: Entry) -> None:
    tool, arguments = as_text(data.get("toolName")), data.get("arguments")
    if tool == "exit_plan_mode":
        arguments = {"plan": as_object(arguments).get("summary")}
    history.act_again(as_id(data.get("toolCallId")), tool, arguments)


def _take_result(history: History, key: str, data: Entry, at: datetime | None) -> None:
    call, error = as_id(data.get("toolCallId")), as_object(data.get("error"))
    if not (action := history.find_call(call)):
        return
    text = as_text(error.get("message") or as_object(data.get("result")).get("content"))
    history.note_output(call, text)
    is_plan = action.tool == "exit_plan_mode"
    if text.startswith("Plan not approved" if is_plan else "The user rejected") and (error or is_plan):
        history.fail(call, REFUSED)
        history.add_typed(f"{key}:reason", _REASON.findall(text), at)
    elif data.get("success") is False or (
        action.tool.endswith(("bash", "shell")) and _EXIT_CODE.search(text[-300:])
    ):
        history.fail(call, text)
    elif action.tool == "ask_user" and (answer := _ANSWER.match(text)):
        history.add_answers(key, [(action.input, answer[1])], at)
    elif is_plan and text.startswith("Plan approved"):
        history.add(f"{key}:plan", "assistant", join_pieces([action.input]), at)
        action.input = ""


FORMAT = HistoryFormat("copilot", "GitHub Copilot CLI", recognises, read, rank=60)
