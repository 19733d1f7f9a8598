"""What an import tells of each file and session, and in all."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from typing_extensions import TypedDict

from foundation.core.errors import Problem, problem
from foundation.core.text import counted
from foundation.files.problems import MAX_PER_FILE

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


class SessionReport(TypedDict):
    written: bool
    agent: str
    sessions: int
    turns: int
    new: int
    known: int
    redacted: int
    masks: dict[str, int]
    left_out: int
    left_out_projects: list[str]
    errors: int
    problems: list[Problem]
    files: list[ListedFile]
    listing: list[ListedSession]


@dataclass(slots=True)
class SessionCount:
    id: str
    at: str
    turns: int
    redacted: int
    title: str = ""
    new: int = 0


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
        """All but its path and text, from which `recall` gives the count of a second import."""
        sessions = [[one.id, one.at, one.turns, one.redacted] for one in self.sessions]
        kept = {
            key: getattr(self, key) for key in ("format", "skipped", "masks", "errors", "remarks", "parents")
        }
        return kept | {"sessions": sessions}

    @classmethod
    def recall(cls, path: str, kept: dict[str, Any]) -> "FileCount":
        sessions = [SessionCount(*row) for row in kept["sessions"]]
        values: dict[str, Any] = {**kept, "sessions": sessions, "masks": Counter(kept["masks"])}
        return cls(path, **values)


def summarise(files: list[FileCount], *, agent: str, written: bool, left_out: list[str]) -> SessionReport:
    """`left_out` has the project of each session that a filter kept out."""
    listing: dict[str, ListedSession] = {}
    for file in files:
        for one in file.sessions:
            if listed := listing.get(one.id):
                listed["turns"] += one.turns
                listed["new"] += one.new
                listed["redacted"] += one.redacted
            elif len(listing) < MAX_LISTED_SESSIONS:
                listing[one.id] = {**asdict(one), "source": file.format or ""}  # type: ignore[typeddict-item]
    rows = [_file_out(file) for file in files]
    masks = sum((file.masks for file in files), Counter[str]())
    return {
        "written": written,
        "agent": agent,
        "sessions": len({one.id for file in files for one in file.sessions}),
        "turns": sum(row["turns"] for row in rows),
        "new": sum(row["new"] for row in rows),
        "known": sum(row["known"] for row in rows),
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
    turns, new = sum(one.turns for one in file.sessions), sum(one.new for one in file.sessions)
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
