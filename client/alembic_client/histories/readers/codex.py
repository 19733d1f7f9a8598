"""Codex rollouts: flat, enveloped and paginated.

Each message is written in more than one stream. One stream is chosen; they are never merged by text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from alembic_client.histories import programs
from alembic_client.histories.history import (
    CORRECTED,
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
    parse_object,
    text_pieces,
)
from alembic_client.histories.readers import _codex_tools

_FLAT_FOLDER = re.compile(r"<cwd>([^<]{1,1000})</cwd>")
_REQUEST = "## My request for Codex:"
_CONTEXT = (
    r"<in-app-browser-context|# (?:Files (?:mentioned|pasted) by the user|Context from my IDE|In app browser"
    r"|(?:Diff|Browser) comments|Selected text|Review findings|Applications mentioned|Chrome tabs"
    r"|Response annotations)"
)
# People write this heading too, so it counts only below context that Codex is known to add.
_NEWER_REQUEST = re.compile(rf"\s*(?:{_CONTEXT}).*?^## My request:", re.DOTALL | re.MULTILINE)
_COMMENTS = re.compile(r"^# (?:Diff|Browser) comments:", re.MULTILINE)
_NEXT_COMMENT = re.compile(r"^## (?:User )?Comment \d+\r?$", re.MULTILINE)
_COMMENT = re.compile(rf"^Comment:\s(.*?)(?=^(?:{_CONTEXT})|\Z)", re.DOTALL | re.MULTILINE)
_REPLY_TO_QUESTIONS = re.compile(
    r"\s*<send_user_message_question_reply>(.*)</send_user_message_question_reply>", re.DOTALL
)
_OTHER_AGENTS_TOOLS = re.compile(r"\s*(?:\[external_agent_tool_(?:call|result)|<EXTERNAL SESSION IMPORTED>)")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_CALL_ITEMS = {
    "CommandExecution": "shell",
    "FileChange": "apply_patch",
    "McpToolCall": "",
    "WebSearch": "web_search",
}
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
    call: str = ""
    """For a tool call, its id. `role` is then the tool, and `detail` its arguments."""
    detail: object = None
    is_copy: bool = False
    """Codex took it from another agent's session."""


@dataclass
class _Rollout:
    history: History | None = None
    tasks: list[list[_Said]] = field(default_factory=lambda: [[]])
    is_machine: bool = False
    inheriting: bool = False
    burst_at: datetime | None = None
    is_copying: bool = False
    """Inside a task that Codex copied from another agent's session."""
    goal: str = ""
    outcomes: _codex_tools.Outcomes = field(default_factory=_codex_tools.Outcomes)
    questions: dict[str, dict[str, str]] = field(default_factory=dict)


def recognises(entry: Entry) -> bool:
    if entry.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"):
        return isinstance(entry.get("payload"), dict)
    return entry.get("record_type") == "state" or {"id", "timestamp", "instructions"} <= entry.keys()


def read(entries: Iterable[Entry]) -> Iterator[History]:
    rollout, messages = _Rollout(), 0
    for entry in entries:
        kind, payload = entry.get("type"), as_object(entry.get("payload"))
        is_bare_header = kind is None and "id" in entry and "timestamp" in entry
        if kind == "session_meta" or is_bare_header:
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
        yield _with_turns(rollout.history, rollout)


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
                branch=as_text(as_object(header.get("git")).get("branch")),
                commit=as_text(as_object(header.get("git")).get("commit_hash")),
            )
            rollout.is_machine = not {"subagent", "internal"}.isdisjoint(as_object(header.get("source")))
    elif rollout.history.parent and header.get("id") != rollout.history.id:  # The parent's, before its turns.
        rollout.inheriting, rollout.burst_at = True, written_at


def _take(rollout: _Rollout, history: History, entry: Entry, payload: Entry) -> None:
    kind, event = entry.get("type"), as_text(payload.get("type"))
    if rollout.burst_at and (at := as_time(entry.get("timestamp"))):
        rollout.inheriting = at - rollout.burst_at < _BURST
        rollout.burst_at = at if rollout.inheriting else None

    def say(stream: str, role: str, pieces: list[str], call: str = "", detail: object = None) -> None:
        history.messages += not call
        inherited = rollout.inheriting or rollout.is_copying
        rollout.tasks[-1].append(
            _Said(
                stream,
                role,
                pieces,
                as_time(entry.get("timestamp")),
                inherited,
                call,
                detail,
                rollout.is_copying,
            )
        )

    raw = payload if kind == "response_item" else entry
    if kind == "turn_context":
        history.model = as_text(payload.get("model")) or history.model
    elif kind == "message" or (kind == "response_item" and event == "message"):
        message = payload or entry
        if (role := message.get("role")) in ("user", "assistant"):
            pieces = text_pieces(message.get("content"), "input_text", "output_text")
            say("response" if payload else "flat", role, pieces)
            if not history.project and pieces and programs.find_program(pieces[0]):
                history.project = next(iter(_FLAT_FOLDER.findall(pieces[0])), "")
    elif raw.get("type") in _CALLS:
        call = as_id(raw.get("call_id") or raw.get("id")) or f"#{len(rollout.tasks)}.{len(rollout.tasks[-1])}"
        tool, arguments = _codex_tools.read_call(raw)
        say("call", tool, [], call, arguments)
        rollout.outcomes.note_call(call, raw)
        if tool == "request_user_input":
            asked = map(as_object, as_list(parse_object(arguments).get("questions")))
            rollout.questions[call] = {as_id(one.get("id")): as_text(one.get("question")) for one in asked}
    elif raw.get("type") in ("function_call_output", "custom_tool_call_output"):
        call, output = as_id(raw.get("call_id")), raw.get("output")
        rollout.outcomes.note_output(call, output)
        if call not in rollout.outcomes.errors and (questions := rollout.questions.pop(call, None)):
            say("answers", "user", [], call, list(_codex_tools.read_answers(questions, output)))
    elif kind != "event_msg":
        return
    elif event == "task_started":
        rollout.tasks.append([])
        rollout.is_copying = as_text(payload.get("turn_id")).startswith("external-import-turn")
        # A copied task keeps its own start, in whole seconds, though its lines are stamped anew.
        if history.parent and history.started_at and (started_at := as_time(payload.get("started_at"))):
            rollout.inheriting = started_at < history.started_at.replace(microsecond=0)
            rollout.burst_at = None
    elif event == "thread_goal_updated":  # Also written whenever the goal's status or budget changes.
        goal = as_text(as_object(payload.get("goal")).get("objective"))
        if goal and goal != rollout.goal:
            rollout.goal = goal
            say("goal", "user", [goal])
    elif event == "thread_name_updated":
        history.title = as_text(payload.get("thread_name")) or history.title
    elif event in ("exec_command_end", "patch_apply_end"):
        rollout.outcomes.note_end(as_id(payload.get("call_id")), payload)
    elif event in _EVENT_ROLES:
        say("event", _EVENT_ROLES[event], [as_text(payload.get("message"))])
    elif event == "item_completed":
        item = as_object(payload.get("item"))
        if role := _ITEM_ROLES.get(as_text(item.get("type"))):
            say("item", role, text_pieces(item.get("content"), "text", "Text"))
        elif item.get("type") == "Plan":
            say("plan", "assistant", [as_text(item.get("text"))])
        elif (kind := as_text(item.get("type"))) in _CALL_ITEMS:
            call = as_id(item.get("id")) or f"#{len(rollout.tasks)}.{len(rollout.tasks[-1])}"
            paths = "\n".join(as_object(item.get("changes")))
            say(
                "call item",
                _CALL_ITEMS[kind] or as_text(item.get("tool")),
                [],
                call,
                paths or item.get("arguments") or item,
            )
            rollout.outcomes.note_end(call, item)


def _chosen(tasks: list[list[_Said]]) -> Iterator[_Said]:
    """Choose between a history's events and its raw items.

    Events are used where there are any, since only the raw items hold injected text.
    """
    everything = [said for task in tasks for said in task]
    has_events = any(said.stream in ("event", "item") for said in everything)
    has_raw_reply = any(said.stream == "response" and said.role == "assistant" for said in everything)
    for task in tasks:  # By task, because a thread can be resumed under a release that writes the other kind.
        stream = "event" if any(said.stream == "event" for said in task) else "item"
        if has_raw_reply and not has_events:
            stream = "response"
        calls = "call" if any(said.stream == "call" for said in task) else "call item"
        yield from (
            said for said in task if said.stream in (stream, calls, "plan", "flat", "goal", "answers")
        )


def _with_turns(history: History, rollout: _Rollout) -> History:
    ties: Counter[str] = Counter()
    chosen = list(_chosen(rollout.tasks))
    prompts = {
        join_pieces(said.pieces).removeprefix("/goal ")
        for said in chosen
        if said.role == "user" and said.stream != "goal"
    }
    for said in chosen:
        if said.call:
            if said.stream == "answers" and not said.inherited:
                history.add_answers(f"codex:{history.id}:{said.call}", as_list(said.detail), said.at)
            elif not said.inherited:
                history.act(said.call, said.role, said.detail)
            continue
        # Positions and item ids both change when Codex migrates a file. The time and the words don't.
        moment, text = f"{said.at:%Y%m%dT%H%M%S.%f}" if said.at else "", join_pieces(said.pieces)
        stem = f"codex:{history.id}:{said.role}:{moment}:{fingerprint(text)}"
        key = f"{stem}:{ties[stem]}"
        if said.stream == "goal" and text in prompts:
            continue
        if _OTHER_AGENTS_TOOLS.match(text):
            history.disowned[key] = programs.NOTICE
        elif said.is_copy:
            history.inherited += 1
            history.disowned[key] = programs.COPY
        elif said.inherited:
            history.inherited += 1
            continue
        elif said.role == "user":
            _add_prompt(history, key, said)
        else:
            history.add(key, said.role, text, said.at)
        ties[stem] += 1
    for call, error in rollout.outcomes.errors.items():
        history.fail(call, error)
    for call, output in rollout.outcomes.printed.items():
        history.note_output(call, output)
    return history


def _add_prompt(history: History, key: str, said: _Said) -> None:
    # Comments have a turn of their own, since the request below them may already be stored without them.
    history.add(f"{key}{CORRECTED}:comments", "user", join_pieces(map(_read_comments, said.pieces)), said.at)
    pieces = [
        piece if programs.find_program(piece) else piece.rpartition(_REQUEST)[2]
        for piece in said.pieces
        if not re.fullmatch(r"</image>|<image(?: name=[^>]*)?>", piece.strip())
    ]
    typed = [
        programs.unwrap(piece[cut.end() :] if (cut := _NEWER_REQUEST.match(piece)) else piece)
        for piece in pieces
    ]
    if reply := _REPLY_TO_QUESTIONS.match("".join(typed)):
        listed = map(as_object, as_list(parse_object(f'{{"": {reply[1]}}}').get("")))
        history.add_answers(
            key + CORRECTED,
            [(as_text(one.get("question")), as_text(one.get("answer"))) for one in listed],
            said.at,
        )
        history.disowned[key] = programs.MIXED
    elif typed != [piece.strip() for piece in pieces]:
        history.add_typed(key + CORRECTED, typed, said.at)
        history.disowned[key] = programs.MIXED
    else:
        history.add_typed(key, typed, said.at)


def _read_comments(piece: str) -> str:
    """Return what the person wrote on a diff or a page, which stands among the editor's context."""
    context, has_request, _ = piece.rpartition("\n## My request")
    if not (has_request and _COMMENTS.search(context)):
        return ""
    comments = (_COMMENT.search(one) for one in _NEXT_COMMENT.split(context)[1:])
    return join_pieces(comment[1] for comment in comments if comment)


FORMAT = HistoryFormat("codex", "Codex", recognises, read, rank=20)
