"""What an import tells of each file and session, and in all."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NotRequired

from typing_extensions import TypedDict

from alembic_client.documents.kinds import KINDS as DOCUMENT_KINDS
from alembic_client.errors import Problem, problem
from alembic_client.files.problems import MAX_PER_FILE
from alembic_client.histories.masking import MaskedSession
from alembic_client.names import ERASED, MAX_CHARACTERS
from alembic_client.text import counted, quoted
from alembic_client.times import format_time

MAX_LISTED_SESSIONS = 5000
MAX_LISTED_PROJECTS = 20


class ListedFile(TypedDict):
    path: str
    format: str | None
    sessions: int
    turns: int
    new: int
    known: int
    skipped: int
    held_back: int


class ListedSession(TypedDict):
    id: str
    title: str
    source: str
    at: str
    turns: int
    new: int
    redacted: int
    project: NotRequired[str]


class SessionReport(TypedDict):
    written: bool
    agent: str
    private: bool | None
    sessions: int
    turns: int
    new: int
    known: int
    new_actions: NotRequired[int]
    retracted: NotRequired[int]
    """Stored turns that are now known to be a program's."""
    redacted: int
    masks: dict[str, int]
    left_out: int
    left_out_projects: list[str]
    errors: int
    problems: list[Problem]
    files: list[ListedFile]
    listing: list[ListedSession]


@dataclass
class StoredCount:
    """What became of a session's turns. It is complete once the destination has been flushed."""

    new: int = 0
    changed: int = 0
    erased: int = 0
    moved: int = 0
    unsent: int = 0
    actions: int = 0
    retracted: int = 0
    stored_title: str = ""


@dataclass(slots=True)
class SessionCount:
    id: str
    at: str
    turns: int
    redacted: int
    title: str = ""
    stored: StoredCount = field(default_factory=StoredCount)
    project: str = ""


@dataclass
class FileCount:
    path: str
    format: str | None = None
    sessions: list[SessionCount] = field(default_factory=list)
    skipped: int = 0
    held_back: int = 0
    masks: Counter[str] = field(default_factory=Counter)
    errors: int = 0
    remarks: list[tuple[int | None, str]] = field(default_factory=list)
    parents: dict[str, int] = field(default_factory=dict)
    """The sessions to which its forks leave turns, and how many."""
    openings: dict[str, str] = field(default_factory=dict)
    """Its file's, so that the next import needn't read the shorter copies of a checkpoint's session."""

    digest: str = ""
    """Set if the file is read, and not counted from memory."""
    stamp: str = ""
    """Set if its bytes had to be read to know it."""
    is_complete: bool = True
    outcomes: list[StoredCount] = field(default_factory=list)
    """Also of the sessions in which no person took part."""

    def add(self, session: MaskedSession, stored: StoredCount) -> None:
        self.outcomes.append(stored)
        if session.held_back:
            self.held_back += session.held_back
            self.is_complete = False
            self.warn(
                "Its last reply may be unfinished, so it was held back. Import it again in ten minutes."
            )
        if session.too_long:
            self.fail(
                f"It has {counted(session.too_long, 'turn')} of over {MAX_CHARACTERS:,} characters, left out."
            )
        if session.turns:
            at, title = format_time(session.turns[0].at), session.title or session.opening
            self.sessions.append(
                SessionCount(
                    session.id,
                    at,
                    len(session.turns),
                    session.masks.total(),
                    title,
                    stored,
                    session.repository.name,
                )
            )
            self.masks += session.masks

    def take_remarks(self, reading: "FileCount") -> None:
        """Take the remarks from the count that its reader kept."""
        self.skipped, self.parents = reading.skipped, reading.parents
        self.errors += reading.errors
        self.remarks[:0] = reading.remarks
        self.is_complete &= reading.is_complete

    def note_what_stayed_out(self) -> None:
        if changed := sum(one.stored.changed for one in self.sessions):
            self.warn(
                f"The text of {counted(changed, 'stored turn')} differs here. What was stored is kept. "
                "If it may hold a secret that is masked now, run `alembic secret scan`."
            )
        if unsent := sum(one.stored.unsent for one in self.sessions):
            self.fail(f"It has {counted(unsent, 'turn')} too large to send. Upload the file instead.")
        if erased := sum(one.stored.erased for one in self.sessions):
            self.warn(f"Someone erased {counted(erased, 'turn')} of it, which stay out.")
        if moved := sum(one.stored.moved for one in self.sessions):
            self.is_complete = False
            self.warn(
                f"It has {counted(moved, 'turn')} of a session that was moved out of this space. "
                "New ones follow it if you may write there, and if nobody else could then read them."
            )

    def fail(self, reason: object, line: int | None = None) -> None:
        self.errors += 1
        if self.errors <= MAX_PER_FILE or line is None:
            self.remarks.append((line, problem(self.path, reason)["reason"]))

    def warn(self, reason: str) -> None:
        self.remarks.append((None, reason))

    @property
    def problems(self) -> list[Problem]:
        unlisted = self.errors - MAX_PER_FILE
        more = [(None, f"It has {counted(unlisted, 'more bad line')}, not listed.")] if unlisted > 0 else []
        return [problem(self.path, reason, line) for line, reason in self.remarks + more]

    def remember(self) -> dict[str, Any]:
        """Return all but its path and text, from which `recall` gives the count of a second import."""
        sessions = [[one.id, one.at, one.turns, one.redacted] for one in self.sessions]
        kept = {
            key: getattr(self, key) for key in ("format", "skipped", "masks", "errors", "remarks", "parents")
        }
        return kept | {"sessions": sessions} | ({"openings": self.openings} if self.openings else {})

    @classmethod
    def recall(cls, path: str, kept: dict[str, Any]) -> "FileCount":
        sessions = [SessionCount(*row) for row in kept["sessions"]]
        values: dict[str, Any] = {**kept, "sessions": sessions, "masks": Counter(kept["masks"])}
        return cls(path, **values)


def add_stored_facts(files: list[FileCount], stored: dict[str, str]) -> None:
    """Add what depends on the stored sessions' titles, and so can't be remembered with a file."""
    listed = [session for file in files for session in file.sessions]
    for one in listed:
        one.title = ERASED if one.stored.stored_title == ERASED else one.title or stored.get(one.id, "")
    present = {*stored, *(session.id for session in listed)}
    for file in files:
        for parent in file.parents.keys() - present:
            turns = counted(file.parents[parent], "turn")
            file.warn(
                f"It is a fork, and {turns} belong to its parent {quoted(parent)}. Import that file too."
                if parent
                else f"It has {turns} copied from another agent's session. Import that agent's own history for them."
            )


def warn_of_retention(files: list[FileCount], days: int) -> None:
    """Say once, beside the first such file, that the space is about to erase some of what is new."""
    cut = format_time(datetime.now(UTC) - timedelta(days=days))
    histories = (file for file in files if file.format not in DOCUMENT_KINDS)
    old = {one.id: file for file in histories for one in file.sessions if one.stored.new and one.at < cut}
    if old:
        next(iter(old.values())).warn(
            f"This space keeps transcripts for {counted(days, 'day')}, and {counted(len(old), 'session')} of this "
            "import began earlier. Those that ended earlier are erased within minutes, with their unreviewed claims."
        )


def summarise(
    files: list[FileCount], *, space: str, written: bool, private: bool | None, left_out: list[str]
) -> SessionReport:
    """Return an import's report. `left_out` has the project of each session that a filter kept out."""
    listing: dict[str, ListedSession] = {}
    for file in files:
        for one in file.sessions:
            if one.id not in listing and len(listing) < MAX_LISTED_SESSIONS:
                listing[one.id] = ListedSession(
                    id=one.id,
                    at=one.at,
                    turns=0,
                    redacted=0,
                    title=one.title,
                    new=0,
                    source=file.format or "",
                    project=one.project,
                )
            if listed := listing.get(one.id):
                listed["turns"] += one.turns
                listed["new"] += one.stored.new
                listed["redacted"] += one.redacted
    rows = [_file_out(file) for file in files]
    masks = sum((file.masks for file in files), Counter[str]())
    return {
        "written": written,
        "agent": space,
        "private": private,
        "sessions": len({one.id for file in files for one in file.sessions}),
        "turns": sum(row["turns"] for row in rows),
        "new": sum(row["new"] for row in rows),
        "known": sum(row["known"] for row in rows),
        "new_actions": sum(one.actions for file in files for one in file.outcomes),
        "retracted": sum(one.retracted for file in files for one in file.outcomes),
        "redacted": masks.total(),
        "masks": dict(masks.most_common()),
        "left_out": len(left_out),
        "left_out_projects": [project for project, _ in Counter(left_out).most_common(MAX_LISTED_PROJECTS)],
        "errors": sum(file.errors for file in files),
        "problems": [found for file in files for found in file.problems],
        "files": rows,
        "listing": sorted(listing.values(), key=lambda listed: listed["at"], reverse=True),
    }


def _file_out(file: FileCount) -> ListedFile:
    turns, new = sum(one.turns for one in file.sessions), sum(one.stored.new for one in file.sessions)
    return {
        "path": file.path,
        "format": file.format,
        "sessions": len(file.sessions),
        "turns": turns,
        "new": new,
        "known": turns - new,
        "skipped": file.skipped,
        "held_back": file.held_back,
    }
