"""What a record is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from foundation.core.errors import Invalid
from foundation.core.text import quoted

DEFAULT_AGENT = "team"
MAX_CHARACTERS = 4_000_000
MAX_ID_LENGTH = 255
ERASED = "[erased]"
SHARED_PREFIX = "shared-"
# The reason of an event that gives a record back the status that it had. It is nobody's verdict.
RESTORED = "What superseded it was undone."
EDITED = "Edited in review."
EDIT_UNDONE = "The edit was undone."
REPEATED = "It says the same as another record."
OVERTAKEN = "A newer record has overtaken it."
# The reason of an event that a shared copy has because its original had it. That one's own reason stays private.
FOLLOWED = "It was withdrawn in the space that it was shared from."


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

    agent: str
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


class Original(NamedTuple):
    """An erased record as it was, for as long as its erasure is under way."""

    pk: int
    agent: str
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
