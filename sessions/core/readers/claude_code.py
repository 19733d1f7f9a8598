"""Claude Code's `projects/*/*.jsonl`, read in file order so that rewinds and compactions lose nothing."""

import re
from collections.abc import Iterable, Iterator

from sessions.core.history import (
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
# Known openings only, since people type markup too.
_MACHINE_TEXT = re.compile(
    r"<(?:local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr)|task-notification"
    r"|session-start-hook|user-prompt-submit-hook|tick|goal)>|\[Request interrupted by user"
)
_WRAPPER = re.compile(
    r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder)>.*?</\1>", re.DOTALL
)
_COMMAND = re.compile(r"<command-(?:name|message|args)>")


def recognises(entry: Entry) -> bool:
    if entry.get("type") in _BOOKKEEPING:
        return any(key in entry for key in ("sessionId", "leafUuid", "messageId"))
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
        self.replies: dict[str, tuple[ReadTurn, list[str]]] = {}
        self.titles: list[tuple[int, str, str]] = []
        self.open_reply: tuple[str, object] = ("", None)

    def take(self, entry: Entry) -> None:
        kind = entry.get("type")
        if entry.get("isSidechain") or entry.get("teamName"):
            return
        if kind == "summary":
            self.titles.append((0, as_text(entry.get("leafUuid")), as_text(entry.get("summary"))))
        elif kind in ("ai-title", "custom-title"):
            title = as_text(entry.get("customTitle") or entry.get("aiTitle"))
            self.titles.append((1 if kind == "ai-title" else 2, self._session(entry).id, title))
        elif kind in ("user", "assistant", "attachment", "system"):
            session = self.owners[as_text(entry.get("uuid"))] = self._session(entry)
            if kind == "attachment":
                attachment = as_object(entry.get("attachment"))
                if (
                    attachment.get("type") == "queued_command"
                    and attachment.get("commandMode", "prompt") == "prompt"
                ):
                    self._take_prompt(session, entry, attachment.get("prompt"))
            elif kind == "system":
                if entry.get("subtype") == "turn_duration":
                    self.open_reply = ("", None)
            else:
                self._take_message(session, entry)

    def finish(self) -> Iterator[History]:
        for key, (turn, pieces) in self.replies.items():
            turn.text = "\n\n".join(pieces)
            if key == self.open_reply[0]:
                turn.open_since = as_time(self.open_reply[1])
        for rank, owner, title in sorted(self.titles, key=lambda title: title[0]):
            if title and (session := (self.sessions if rank else self.owners).get(owner)):
                session.title = title
        return iter(self.sessions.values())

    def _session(self, entry: Entry) -> History:
        """A resumed file holds several, so each line says which is its own."""
        named = entry.get("sessionId")
        if self.current is None or (named and named != self.current.id):
            ident = as_id(named) or as_id(entry.get("uuid")) or fingerprint(as_text(entry.get("timestamp")))
            self.current = self.sessions.setdefault(ident, History(ident))
        if not self.current.project:
            self.current.project = as_text(entry.get("cwd"))
        if not self.current.started_at:
            self.current.started_at = as_time(entry.get("timestamp"))
        return self.current

    def _take_message(self, session: History, entry: Entry) -> None:
        session.messages += 1
        message = as_object(entry.get("message"))
        # Most lines are one tool call or result, so they are let go before anything else is looked at.
        match message.get("content"):
            case [{"type": "tool_result"}]:
                return
            case [{"type": "tool_use" | "thinking"}]:
                self._note_reply(as_id(message.get("id")), entry, message)
                return
        if (
            any(map(entry.get, _NOT_SAID))
            or as_object(entry.get("origin")).get("kind") == "task-notification"
        ):
            return
        blocks = map(as_object, as_list(message.get("content")))
        session.unread += sum(
            "text" in block and block.get("type") not in ("text", "tool_result") for block in blocks
        )
        if entry["type"] == "assistant":
            self._take_reply(session, entry, message)
        elif self._take_prompt(session, entry, message.get("content")):
            self.open_reply = ("", None)

    def _take_prompt(self, session: History, entry: Entry, content: object) -> bool:
        pieces = text_pieces(content, "text")
        if not pieces or not (text := join_pieces(map(_typed_part, pieces))):
            return False
        line = self._first_sight(entry, "".join(pieces))
        if line:
            session.add(f"claude:user:{line}", "user", text, as_time(entry.get("timestamp")))
        return bool(line)

    def _take_reply(self, session: History, entry: Entry, message: Entry) -> None:
        """One message is written as a line for each block."""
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


def _typed_part(piece: str) -> str:
    start = 0
    while wrapper := _WRAPPER.match(piece, start):
        start = wrapper.end()
    text = piece[start:].strip()
    if _MACHINE_TEXT.match(text):
        return ""
    if _COMMAND.match(text):
        name, arguments = _between(text, "command-name"), _between(text, "command-args")
        return f"/{name.removeprefix('/')} {arguments}" if arguments else ""
    if text.endswith("</system-reminder>"):
        return text.partition("\n<system-reminder>")[0]
    return text


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


FORMAT = HistoryFormat("claude", "Claude Code", recognises, read, rank=10)
