"""Claude Code's `projects/*/*.jsonl`, read in file order so that rewinds and compactions lose nothing."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from alembic_client.histories import programs
from alembic_client.histories.calls import REFUSED
from alembic_client.histories.history import (
    Entry,
    History,
    HistoryFormat,
    ReadTurn,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
    text_pieces,
)
from alembic_client.histories.readers._claude_queue import Queue

_BOOKKEEPING = (
    "summary",
    "file-history-snapshot",
    "queue-operation",
    "last-prompt",
    "ai-title",
    "custom-title",
    "permission-mode",
    "mode",
    "agent-name",
    "worktree-state",
)
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_FINAL_STOPS = ("end_turn", "stop_sequence", "max_tokens", "refusal")
_PEOPLE = (None, "human", "channel")
_REFUSAL = re.compile(
    r"(?:Error: )?(?:The user doesn't want to (?:proceed|take this action)|User rejected"
    r"|Permission for this tool use was denied|\[Request interrupted by user)"
)
_REASON = re.compile(
    r"(?:the user said|reason for the rejection):\s*(?!\s|The user wants to clarify these questions)"
    r"(.*?)(?:\s*Note: The user's next message may contain|\s*<system-reminder>|\Z)",
    re.DOTALL,
)
_ANSWER = re.compile(
    r'"([^\n]{1,1000}?)"="(.{1,5000}?)"(?=, "|\.(?: You can| Read the|\s*\Z)| user notes:|\Z)', re.DOTALL
)
_APPROVED_PLAN = re.compile(r"## Approved Plan[^\n]*\n")
_ERROR_TAG = re.compile(r"</?tool_use_error>")
_COMMAND = re.compile(r"<command-(?:name|message|args)>")


def recognises(entry: Entry) -> bool:
    if entry.get("type") in _BOOKKEEPING:
        return any(key in entry for key in ("sessionId", "leafUuid", "messageId"))
    if "parts" in as_object(entry.get("message")):  # Qwen Code's lines are otherwise the same.
        return False
    has_message = entry.get("type") in ("user", "assistant") and isinstance(entry.get("message"), dict)
    return has_message + ("sessionId" in entry) + ("uuid" in entry or "parentUuid" in entry) >= 2


def read(entries: Iterable[Entry]) -> Iterator[History]:
    reader = _Reader()
    for entry in entries:
        reader.take(entry)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.sessions: dict[str, History] = {}
        self.current: History | None = None
        self.owners: dict[str, History] = {}
        self.seen: set[str] = set()
        self.callers: dict[str, History] = {}
        self.replies: dict[str, tuple[ReadTurn, list[str]]] = {}
        self.titles: list[tuple[int, str, str]] = []
        self.open_reply: tuple[str, object] = ("", None)
        self.queue = Queue()

    def take(self, entry: Entry) -> None:
        kind = entry.get("type")
        # A team's lead is the person's own session. Its members are subagents with files of their own.
        if entry.get("isSidechain") or (
            "teamName" in entry and entry.get("agentName", "team-lead") != "team-lead"
        ):
            return
        if kind == "summary":
            self.titles.append((0, as_text(entry.get("leafUuid")), as_text(entry.get("summary"))))
        elif kind in ("ai-title", "custom-title"):
            title = as_text(entry.get("customTitle") or entry.get("aiTitle"))
            self.titles.append((1 if kind == "ai-title" else 2, self._session(entry).id, title))
        elif kind == "queue-operation":
            self.queue.take(entry)
        elif kind in ("user", "assistant", "attachment", "system"):
            session = self.owners[as_text(entry.get("uuid"))] = self._session(entry)
            if self.queue.left and kind == "assistant":
                self._take_queued(session, as_time(entry.get("timestamp")))
            if kind == "attachment":
                attachment = as_object(entry.get("attachment"))
                if (
                    attachment.get("type") == "queued_command"
                    and attachment.get("commandMode", "prompt") == "prompt"
                ):
                    self._take_prompt(session, entry, attachment.get("prompt"), attachment)
            elif kind == "system":
                if entry.get("subtype") == "turn_duration":
                    self.open_reply = ("", None)
            else:
                self._take_message(session, entry)

    def _take_queued(self, session: History, replied_at: datetime | None) -> None:
        for queued in self.queue.release(replied_at):
            before = len(session.turns)
            session.add_typed(queued.key, [_typed_part(queued.text)], queued.at)
            session.disowned.pop(queued.key, None)  # No release has stored a queued notice.
            for turn in session.turns[before:]:
                turn.open_since = None if replied_at else queued.left_at  # Its own line may yet follow.

    def finish(self) -> Iterator[History]:
        if self.current:
            self._take_queued(self.current, None)
        for key, (turn, pieces) in self.replies.items():
            turn.text = "\n\n".join(pieces)
            if key == self.open_reply[0]:
                turn.open_since = as_time(self.open_reply[1])
        for rank, owner, title in sorted(self.titles, key=lambda title: title[0]):
            if title and (session := (self.sessions if rank else self.owners).get(owner)):
                session.title = title
        for session in self.sessions.values():
            if session.turns and programs.is_plug_ins(session.project, session.turns[0].text):
                session.disown_all(programs.PLUG_IN)
            yield session

    def _session(self, entry: Entry) -> History:
        """Return the session that a line belongs to.

        A resumed file holds several, so each line says which is its own.
        """
        named = entry.get("sessionId")
        if self.current is None or (named and named != self.current.id):
            ident = as_id(named) or as_id(entry.get("uuid")) or fingerprint(as_text(entry.get("timestamp")))
            self.current = self.sessions.setdefault(ident, History(ident))
        if not self.current.project:
            self.current.project = as_text(entry.get("cwd"))
        if not self.current.started_at:
            self.current.started_at = as_time(entry.get("timestamp"))
        if (branch := entry.get("gitBranch")) and branch != "HEAD":
            self.current.branch = as_text(branch)
        if "forkedFrom" in entry:
            self.current.parent = as_id(as_object(entry["forkedFrom"]).get("sessionId"))
        return self.current

    def _take_message(self, session: History, entry: Entry) -> None:
        session.messages += 1
        message = as_object(entry.get("message"))
        # Most lines are one tool call or result, so they are dealt with before anything else is looked at.
        match content := message.get("content"):
            case [{"type": "tool_result"} as block]:
                return self._take_result(session, entry, block)
            case [{"type": "tool_use" | "thinking"} as block]:
                self._note_reply(as_id(message.get("id")), entry, message)
                return self._take_call(session, block)
        if any(map(entry.get, _NOT_SAID)):
            return None
        blocks = list(map(as_object, as_list(content)))
        session.unread += sum(
            "text" in block and block.get("type") not in ("text", "tool_result") for block in blocks
        )
        if entry["type"] == "assistant":
            self._take_reply(session, entry, message)
            for block in blocks:
                self._take_call(session, block)
            return None
        for block in blocks:
            if block.get("type") == "tool_result":
                self._take_result(session, entry, block)
        if self._take_prompt(session, entry, content, entry):
            self.open_reply = ("", None)
        return None

    def _take_call(self, session: History, block: Entry) -> None:
        if block.get("type") in ("tool_use", "server_tool_use"):
            call = as_id(block.get("id"))
            self.callers.setdefault(call, session).act(call, as_text(block.get("name")), block.get("input"))

    def _take_result(self, session: History, entry: Entry, block: Entry) -> None:
        """Take a tool's result.

        A person's answers, their reasons for refusing and the plans that they approved are kept only here.
        """
        call = as_id(block.get("tool_use_id"))
        caller = self.callers.get(call, session)
        action, details = caller.find_call(call), as_object(entry.get("toolUseResult"))
        caller.note_output(call, block.get("content"))
        tool = action.tool if action else ""
        is_asked = tool == "AskUserQuestion" or (not tool and "answers" in details)
        is_plan = tool in ("ExitPlanMode", "exit_plan_mode") or (not tool and "plan" in details)
        if not (block.get("is_error") or is_asked or is_plan):
            return
        key = f"claude:call:{call or as_id(entry.get('uuid'))}"
        if key in self.seen:
            return
        self.seen.add(key)
        text, at = join_pieces(text_pieces(block.get("content"), "text")), as_time(entry.get("timestamp"))
        if _REFUSAL.match(text):
            caller.fail(call, REFUSED)
            if reason := _REASON.search(text):
                session.add_typed(f"{key}:reason", [reason[1]], at)
        elif block.get("is_error"):  # A failed edit goes on to repeat the file's text.
            caller.fail(call, _ERROR_TAG.sub("", text).partition("\nString: ")[0])
        elif is_asked:
            session.add_answers(key, _answers(details, text), at)
        elif not details.get("awaitingLeaderApproval"):
            told = _APPROVED_PLAN.split(text, maxsplit=1)[1:]
            plan = join_pieces(
                [as_text(details.get("plan")) or "".join(told) or (action.input if action else "")]
            )
            session.add(f"{key}:plan", "assistant", plan, at)
            if action:
                action.input = ""

    def _take_prompt(self, session: History, entry: Entry, content: object, hints: Entry) -> bool:
        pieces = text_pieces(content, "text")
        if not pieces:
            return False
        self.queue.note_written("\n\n".join(pieces), is_attachment=hints is not entry)
        if not (line := self._first_sight(entry, "".join(pieces))):
            return False
        key, before = f"claude:user:{line}", len(session.turns)
        origin = as_object(hints.get("origin")).get("kind")
        if plan := programs.find_plan("\n\n".join(pieces), is_marked=bool(entry.get("planContent"))):
            session.add_plan(key, plan, as_time(entry.get("timestamp")))
        elif origin not in _PEOPLE or hints.get("promptSource") == "system" or hints.get("isMeta"):
            other = programs.AGENT if origin in ("peer", "coordinator") else programs.NOTICE
            session.disowned[key] = programs.find_program(pieces[0]) or other
        else:
            session.add_typed(key, list(map(_typed_part, pieces)), as_time(entry.get("timestamp")))
        return len(session.turns) > before

    def _take_reply(self, session: History, entry: Entry, message: Entry) -> None:
        """Add a line of the assistant's reply to its turn.

        One message is written as a line for each block.
        """
        pieces = text_pieces(message.get("content"), "text")
        text = join_pieces(pieces) if pieces else ""
        line = self._first_sight(entry, text) if text else ""
        if text and not line:
            return
        key = self._note_reply(as_id(message.get("id")) or line, entry, message)
        if (model := as_text(message.get("model"))) not in ("", "<synthetic>"):
            session.model = model
        if text and text != "No response requested.":
            if key not in self.replies:
                session.add(key, "assistant", text, as_time(entry.get("timestamp")))
                self.replies[key] = (session.turns[-1], [])
            self.replies[key][1].append(text)

    def _note_reply(self, ident: str, entry: Entry, message: Entry) -> str:
        key = f"claude:assistant:{ident}"
        self.open_reply = (
            key,
            None if message.get("stop_reason") in _FINAL_STOPS else entry.get("timestamp"),
        )
        return key

    def _first_sight(self, entry: Entry, text: str) -> str:
        """The line's identity, or "" for a copy of one already read. It omits the session, as forks rewrite that."""
        identity = as_id(as_object(entry.get("forkedFrom")).get("messageUuid")) or as_id(entry.get("uuid"))
        identity = identity or f"{as_id(entry.get('timestamp'))}:{fingerprint(text)}"
        if identity in self.seen:
            return ""
        self.seen.add(identity)
        return identity


def _answers(details: Entry, text: str) -> Iterator[tuple[str, str]]:
    for question, answer in (as_object(details.get("answers")) or dict(_ANSWER.findall(text))).items():
        note = as_object(as_object(details.get("annotations")).get(question)).get("notes")
        yield question, join_pieces(dict.fromkeys(map(as_text, [*(as_list(answer) or [answer]), note])))


def _typed_part(piece: str) -> str:
    text = programs.unwrap(piece)
    if _COMMAND.match(text):
        return programs.as_command(_between(text, "command-name"), _between(text, "command-args"))
    if text.endswith("</system-reminder>"):
        return text.partition("\n<system-reminder>")[0]
    return text


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


FORMAT = HistoryFormat("claude", "Claude Code", recognises, read, rank=10)
