"""What a store says before a run."""

from typing_extensions import TypedDict


class Skipped(TypedDict):
    session: str
    title: str
    reason: str


class Outlook(TypedDict):
    sessions: int
    documents: int
    requests: int
    tokens: int
    """An estimate, with the instructions, and without what a coding agent adds."""
    pasted_tokens: int
    """Of the logs and dumps that are left out."""
    out: int
    """How many more requests are with another run or agent."""
    skipped: list[Skipped]
    elsewhere: list[str]
    """The other spaces in which this person's sessions wait."""
