"""What a record is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from alembic_client.errors import Invalid
from alembic_client.text import quoted

MAX_ID_LENGTH = 255
SHARED_PREFIX = "shared-"


class Store(StrEnum):
    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"
    DECISION = "decision"
    TRANSCRIPT = "transcript"


class Origin(StrEnum):
    WRITTEN = "written"
    IMPORTED = "imported"
    OBSERVED = "observed"
    DISTILLED = "distilled"
    PROPOSED = "proposed"


class Status(StrEnum):
    ACTIVE = "active"
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    RETRACTED = "retracted"
    SUPERSEDED = "superseded"


class EventKind(StrEnum):
    """How an event came about, where its status doesn't say enough."""

    PLAIN = "plain"
    """Its reason, if it has one, is a person's."""
    EDITED = "edited"
    EDIT_UNDONE = "edit_undone"
    REPEATED = "repeated"
    OVERTAKEN = "overtaken"
    UNDONE = "undone"
    RESTORED = "restored"
    """It gives a record back the status that it had, and is nobody's verdict."""
    HANDED_OVER = "handed_over"
    RECEIVED = "received"
    """It gives a shared record the approval of its original."""
    TAKEN_BACK = "taken_back"
    """It withdraws a shared record, and is no verdict of the space that the record was shared to."""
    SPLIT = "split"
    """It withdraws a turn that mixed a program's words with a person's."""


# What a record's history says of each kind of event.
REASONS = {
    EventKind.EDITED: "Edited in review.",
    EventKind.EDIT_UNDONE: "The edit was undone.",
    EventKind.REPEATED: "It says the same as another record.",
    EventKind.OVERTAKEN: "A newer record has overtaken it.",
    EventKind.UNDONE: "Undone.",
    EventKind.RESTORED: "What superseded it was undone.",
    EventKind.HANDED_OVER: "It was shared, and the shared record stands in its place.",
    EventKind.TAKEN_BACK: "It was withdrawn in the space that it was shared from.",
    EventKind.SPLIT: "A program added to what the person typed. Their own words are stored beside this.",
}

KNOWLEDGE = (Store.DECISION, Store.SEMANTIC, Store.PROCEDURAL)
INTERPRETATIONS = (Origin.DISTILLED, Origin.PROPOSED)
WITHDRAWN = (Status.REJECTED, Status.RETRACTED, Status.SUPERSEDED)

# The key under which each store's JSON holds the record's main text.
TEXT_KEYS: dict[str, str] = {
    Store.EPISODIC: "episode",
    Store.SEMANTIC: "fact",
    Store.PROCEDURAL: "procedure",
    Store.DECISION: "decision",
    Store.TRANSCRIPT: "text",
}
# The other keys that hold words, which search finds and a prompt shows.
DETAIL_KEYS = ("context", "concept", "steps", "rationale", "alternatives")


@dataclass(slots=True)
class Draft:
    """A record that is about to be stored."""

    space: str
    ident: str
    store: Store
    origin: Origin
    at: datetime
    text: str
    author: str
    data: Mapping[str, Any] = field(default_factory=dict)
    confidence: float | None = None
    session: str = ""
    source_key: str | None = None
    recorded_at: datetime | None = None
    project: str | None = None
    """Blank for everywhere. With None, it has its session's, if it has a session."""
    when: Mapping[str, Any] | None = None
    """Its cues."""


class Original(NamedTuple):
    """An erased record as it was, for as long as its erasure is under way."""

    pk: int
    space: str
    ident: str
    store: str
    session: str
    source_key: str | None
    claim: str | None
    text: str
    data: Mapping[str, Any]


def parse_store(name: str) -> Store:
    try:
        return Store(name.strip().lower())
    except ValueError:
        raise Invalid(
            f"Unknown store {quoted(name)}. The stores are {', '.join(Store)}.", field="store"
        ) from None


def first_status(origin: str) -> Status:
    return Status.PENDING if origin in INTERPRETATIONS else Status.ACTIVE


def searchable_texts(text: str, data: Mapping[str, Any]) -> Iterator[str]:
    yield text
    for key in DETAIL_KEYS:
        if value := data.get(key):
            yield from [value] if isinstance(value, str) else value
    yield from (tag for tag in data.get("associations", ()) if not tag.startswith(("session:", "distilled:")))
