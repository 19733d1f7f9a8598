"""From a session as it was read to one that is fit to store: masked, bounded and timed."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from foundation.core.text import clean, shorten
from foundation.masking import mask
from memory.core.projects import Repository, read_name
from memory.core.records import MAX_CHARACTERS
from sessions.core.history import History, fingerprint

STILL_OPEN_FOR = timedelta(minutes=10)
# For a session that gives no time anywhere. The clock's would be a made-up fact.
NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(slots=True)
class MaskedTurn:
    key: str
    role: str
    text: str
    at: datetime
    at_inferred: bool


@dataclass
class MaskedSession:
    id: str
    source: str
    title: str = ""
    project: str = ""
    model: str = ""
    parent: str = ""
    turns: list[MaskedTurn] = field(default_factory=list)
    masks: Counter[str] = field(default_factory=Counter)
    held_back: int = 0
    too_long: int = 0
    repository: Repository = field(default_factory=Repository)

    @property
    def opening(self) -> str:
        """What stands for a title where the source has none."""
        prompts = (turn.text for turn in self.turns if turn.role == "user")
        return shorten(next(prompts, self.turns[0].text if self.turns else ""), 100)


def mask_session(history: History, source: str, now: datetime) -> MaskedSession:
    ready = MaskedSession(_safe_id(history.id), source, parent=_safe_id(history.parent))

    def masked(text: str) -> str:
        text, kinds = mask(text)
        ready.masks.update(kinds)
        return text

    # Masked before they are shortened, or a cut could leave half a secret that no rule knows.
    ready.title, ready.project, ready.model = (
        shorten(masked(clean(text[:20_000])), 300) for text in (history.title, history.project, history.model)
    )
    previous = history.started_at or next((turn.at for turn in history.turns if turn.at), NO_TIME)
    for turn in history.turns:
        previous = turn.at or previous
        if turn.open_since and abs(now - turn.open_since) < STILL_OPEN_FOR:
            ready.held_back += 1
        elif len(turn.text) > MAX_CHARACTERS or len(text := masked(turn.text)) > MAX_CHARACTERS:
            ready.too_long += 1
        else:
            key = turn.key if ready.id == history.id else turn.key.replace(history.id, ready.id)
            ready.turns.append(MaskedTurn(key, turn.role, text, previous, turn.at is None))
    return ready


def mask_repository(found: Repository) -> Repository:
    return Repository(
        read_name(found.name), shorten(mask(clean(found.root[:20_000]))[0], 300), found.certainty
    )


def _safe_id(ident: str) -> str:
    return fingerprint(ident) if mask(ident)[1] else ident
