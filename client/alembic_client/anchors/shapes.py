"""What a laptop and the server tell each other about anchors. It is states, names and commits, and never code."""

from enum import StrEnum
from typing import Literal, NotRequired, TypedDict


class State(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    GONE = "gone"
    UNMERGED = "unmerged"
    UNANCHORED = "unanchored"


MOVED = (State.CHANGED, State.GONE, State.UNMERGED)
"""The states that a person is asked about."""
GROUNDLESS = (State.GONE, State.UNMERGED)
"""The states of a record that leaves the brief and stops nothing."""


class Anchor(TypedDict):
    kind: Literal["path", "edited", "name", "branch", "passage"]
    """A path is named by the record or its cues, and an edited one was changed around its quotes."""
    value: str
    file: NotRequired[str]
    """Where a name was defined."""


class Result(TypedDict):
    """How a record's anchors compare with one commit."""

    state: State
    reason: str
    cause: str
    """The commit that changed or removed an anchor."""
    anchors: list[Anchor]
    base: str
    """The commit at which the anchors were found. It is blank until they can be."""
    files: list[str]
    """Where the anchors are now. While none of these changes, the result stays."""
    is_settled: bool
    """False while a later commit may still bring the record's own work, or the clone can't tell."""


class Subject(TypedDict):
    """A record as `verify` needs it."""

    key: int
    id: str
    agent: str
    revision: int
    """It changes when a person changes the anchors, so that an older result is not taken."""
    at: float
    text: str
    paths: list[str]
    """Its cues'."""
    edited: list[str]
    branch: str
    commits: list[str]
    """Those that its session made."""
    until: float
    """When its session ended."""
    is_open: NotRequired[bool]
    """Everyone on the server may read it."""
    passage: NotRequired[tuple[str, str]]
    """The path of the document that it was read in, and its quote."""
    is_accepted_adr: NotRequired[bool]
    chosen: NotRequired[list[Anchor]]
    """The anchors that a person chose."""
    confirmed: NotRequired[str]
    """The commit at which a person said that it still holds."""
    last: NotRequired[Result]
    last_commit: NotRequired[str]
    last_commit_at: NotRequired[float]
