"""The one type that every reader gives, and the helpers that they share.

No format is a published contract, so a reader takes nothing on trust: any value may be of any type.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from alembic_client.errors import AlembicError
from alembic_client.files.inputs import File
from alembic_client.files.jsonl import parse_json
from alembic_client.histories.actions import Action
from alembic_client.histories.calls import read_call
from alembic_client.histories.commits import can_commit, find_commits
from alembic_client.histories.programs import PLAN, Plan, find_plan, find_program
from alembic_client.text import clean
from alembic_client.times import parse_time

Entry = dict[str, Any]
"""One JSON object of a file: a line, or an item of an array."""

MAX_ID_LENGTH = 100
_ERROR_READ = 10_000
# Ends the key of a turn that an earlier release stored with a program's text around it, under the key before this.
CORRECTED = "#typed"


@dataclass(slots=True)
class ReadTurn:
    key: str
    """Names this turn in its source, whatever its position and whichever file holds it."""
    role: str
    text: str
    at: datetime | None
    open_since: datetime | None = None
    """For a last message that may still be growing, when it was last written to."""
    actions: list[Action] = field(default_factory=list)
    after: str | None = None
    """The key of the turn before it, where that isn't the one before it in the list. Blank for a first turn."""
    about: dict[str, Any] | None = None
    """Of a document's passage: the `document`'s path in its repository, `written_by` and its rule's `globs`."""


@dataclass(slots=True)
class History:
    """A session as one file tells it."""

    id: str
    turns: list[ReadTurn] = field(default_factory=list)
    title: str = ""
    project: str = ""
    model: str = ""
    started_at: datetime | None = None
    parent: str = ""
    messages: int = 0
    """Entries that looked like conversation, turns or not. Many of them and no turn is how a new format shows."""
    unread: int = 0
    """Blocks with text in them, of a type that the reader doesn't know."""
    inherited: int = 0
    """Turns that a fork copied, and that are left to its parent."""
    remote: str = ""
    """Its repository's git remote, where the format records one. `project` is its folder."""
    branch: str = ""
    commit: str = ""
    """The one that it began at."""
    person: str = ""
    commits: tuple[str, ...] = ()
    """Its author, and the commits that name it, where it comes from a repository's checkpoints."""
    disowned: dict[str, str] = field(default_factory=dict)
    """By key, what looks like a turn and is none, and why. If it was once stored, it is retracted."""
    _early: list[Action] = field(default_factory=list)
    _calls: dict[str, Action] = field(default_factory=dict)

    def add(self, key: str, role: str, text: str, at: datetime | None) -> None:
        if text and role in ("user", "assistant"):
            self.turns.append(ReadTurn(key, role, text, at, actions=self._early))
            self._early = []

    def add_typed(self, key: str, pieces: Sequence[str], at: datetime | None) -> None:
        """Add a message in the person's role, of which only the pieces that no program wrote are theirs."""
        reasons = [find_program(piece) for piece in pieces]
        text = join_pieces(piece for piece, reason in zip(pieces, reasons, strict=True) if not reason)
        if plan := find_plan(text):
            self.add_plan(key, plan, at)
        elif text:
            self.add(key, "user", text, at)
        elif any(reasons):
            self.disowned[key] = next(filter(None, reasons))

    def add_plan(self, key: str, plan: Plan, at: datetime | None) -> None:
        """Add an approved plan as the assistant's turn, unless the session already has it from the assistant."""
        text, stem = join_pieces([plan.text]), key.partition(CORRECTED)[0] + CORRECTED
        if not any(turn.text == text and turn.role == "assistant" for turn in self.turns):
            self.add(f"{stem}:plan", "assistant", text, at)
        self.add(f"{stem}:feedback", "user", join_pieces([plan.feedback]), at)
        self.disowned[key] = PLAN

    def add_answers(self, key: str, answers: Iterable[tuple[str, str]], at: datetime | None) -> None:
        """Add the assistant's questions and the person's answers, each as a turn of the one who said it."""
        for number, (question, answer) in enumerate(answers):
            if answer := join_pieces([answer]):
                self.add(f"{key}:question:{number}", "assistant", join_pieces([question]), at)
                self.add(f"{key}:answer:{number}", "user", answer, at)

    def act(self, call_id: str, tool: str, arguments: object) -> None:
        """Add a tool call. One whose id is known is a copy, and one before any turn goes to the first."""
        if tool and not (call_id and call_id in self._calls):
            action = self._calls[call_id] = read_call(tool, arguments)
            (self.turns[-1].actions if self.turns else self._early).append(action)

    def act_again(self, call_id: str, tool: str, arguments: object) -> None:
        """Add a call that is known to be no copy. Some models' servers number the calls of each reply from zero."""
        self._calls.pop(call_id, None)
        self.act(call_id, tool, arguments)

    def find_call(self, call_id: str) -> Action | None:
        return self._calls.get(call_id)

    def fail(self, call_id: str, error: str) -> None:
        if action := self._calls.get(call_id):
            action.failed, action.error = True, error.strip()[:_ERROR_READ]

    def note_output(self, call_id: str, output: object) -> None:
        """Keep the commits that a call's output says it made. One that failed may have made some first."""
        if (action := self._calls.get(call_id)) and can_commit(action.input):
            text = "\n".join(text_pieces(output, "text"))
            action.commits = find_commits(text) or action.commits

    def disown_all(self, reason: str) -> None:
        self.disowned |= dict.fromkeys((turn.key for turn in self.turns), reason)
        self.turns = []


@dataclass(frozen=True)
class HistoryFormat:
    name: str
    label: str
    recognises: Callable[[Entry], bool]
    read: Callable[[Iterable[Entry]], Iterator[History]]
    rank: int = 100
    """Formats are listed, and asked to recognise a file, from the lowest."""
    complete: Callable[["History", File], None] = lambda history, file: None
    """For a format whose files' paths say what their entries don't."""


@dataclass(frozen=True)
class TextFormat:
    """One session in a file of text. Any folder may hold such files, so they are read only on request."""

    name: str
    label: str
    suffixes: tuple[str, ...]
    max_bytes: int
    recognises: Callable[[bytes], bool]
    read: Callable[[bytes, File], History]
    rank: int = 100


def as_object(value: object) -> Entry:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def parse_object(value: object) -> Entry:
    """Parse an object, also where a format keeps it as JSON inside a string."""
    with suppress(AlembicError):
        return as_object(parse_json(value) if isinstance(value, str) and value.lstrip()[:1] == "{" else value)
    return {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: object) -> str:
    """Return an id that is safe to store and to print. An unusable one is replaced by its hash."""
    text = str(value) if type(value) is int else as_text(value).strip()
    return text if len(text) <= MAX_ID_LENGTH and text.isprintable() else fingerprint(text)


def as_time(value: object) -> datetime | None:
    """Read a time from ISO 8601, or from seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            return parse_time(value)
        if isinstance(value, int | float) and 1 < value < 1e14:
            return datetime.fromtimestamp(value if value < 1e11 else value / 1000, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def text_pieces(content: object, *types: str) -> list[str]:
    """Return the strings of a message's content, which is a string or a list of typed blocks."""
    if isinstance(content, str):
        return [content]
    return [
        as_text(b.get("text")) for b in as_list(content) if isinstance(b, dict) and b.get("type") in types
    ]


def join_pieces(pieces: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [clean(piece).strip() for piece in pieces]))


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def visible_branch(
    parents: Mapping[str, str], current: str, time_of: Callable[[str], datetime | None]
) -> list[str]:
    """Return the nodes from a tree's root to `current`, or to its newest leaf where that is absent or dangling."""
    if current not in parents:
        inner = set(parents.values())
        leaves = [node for node in parents if node not in inner] or list(parents)
        never = datetime.min.replace(tzinfo=UTC)
        current = max(reversed(leaves), key=lambda node: time_of(node) or never, default="")
    path: dict[str, None] = {}
    while current in parents and current not in path:
        path[current] = None
        current = parents[current]
    return list(reversed(path))
