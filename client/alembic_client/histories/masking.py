"""From a session as it was read to one that is fit to store: masked, bounded and timed."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

from alembic_client.answers import MEMORY, STOPPED
from alembic_client.histories.actions import (
    MAX_DESCRIPTION,
    MAX_ERROR,
    MAX_INPUT,
    MAX_PER_TURN,
    MAX_TOOL,
    Action,
)
from alembic_client.histories.commits import as_commit
from alembic_client.histories.history import History, fingerprint
from alembic_client.histories.titles import choose_opening
from alembic_client.masking import find_secrets, mask
from alembic_client.names import MAX_CHARACTERS
from alembic_client.projects import Repository, read_name
from alembic_client.text import clean, shorten

_LONGEST_SECRET = 4000
_BARE = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])(?!\S*://|[/~$.\[])\S{8,500}")
_ASKS_FOR_ONE = re.compile(
    r"\b(?:what is|what's|give me|paste|provide|tell me|enter|share|send me)\b[^.?]{0,80}"
    r"\b(?:password|passphrase|token|api key|secret)\b(?! (?:name|file|path|manager|policy))[^.?]{0,60}[.?:]?\Z",
    re.IGNORECASE,
)
_FINDING = re.compile(r"(:\d+: Goes against )\S+: .*")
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
    after: str = ""
    """The key of the turn before it in the source."""
    actions: list[Action] = field(default_factory=list)
    about: dict[str, Any] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as a tuple, which is several times quicker than the default."""
        return MaskedTurn, (
            self.key,
            self.role,
            self.text,
            self.at,
            self.at_inferred,
            self.after,
            self.actions,
            self.about,
        )

    @property
    def size(self) -> int:
        return len(self.text) + sum(action.size for action in self.actions)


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
    branch: str = ""
    commit: str = ""
    person: str = ""
    commits: tuple[str, ...] = ()
    disowned: dict[str, str] = field(default_factory=dict)

    @property
    def opening(self) -> str:
        """Return what stands for a title where the source has none."""
        return choose_opening((turn.role, turn.text) for turn in self.turns)


def mask_session(history: History, source: str, now: datetime, *, actions: bool = True) -> MaskedSession:
    ready = MaskedSession(_safe_id(history.id), source, parent=_safe_id(history.parent))
    told: list[tuple[str, str]] = []

    def masked(text: str) -> str:
        safe, kinds = mask(text)
        if kinds:
            ready.masks.update(kinds)
            told.extend(find_secrets(text))
        return safe

    def bounded(text: str, limit: int) -> str:
        """Mask a text and then cut it, since a cut could leave half a secret that no rule knows."""
        if not text:
            return text
        safe, kinds = mask(clean(text[: limit + _LONGEST_SECRET]))
        if (
            len(text) > limit + _LONGEST_SECRET
        ):  # Masking may have drawn the first cut into the part that is kept.
            safe = "".join(safe.rsplit(maxsplit=1)[:1])
        kept = safe if len(safe) <= limit else safe[: limit - 1] + "…"
        if kinds:
            ready.masks.update(kinds[: kept.count("[redacted ")])
            told.extend(find_secrets(text[: limit + _LONGEST_SECRET]))
        return kept

    def mask_action(action: Action) -> Action:
        return Action(
            _safe_tool(action.tool[:1000]),
            bounded(action.input, MAX_INPUT),
            bounded(action.description, MAX_DESCRIPTION),
            action.failed,
            bounded(_without_records(action.error), MAX_ERROR),
            action.commits,
        )

    def mask_about(about: dict[str, Any]) -> dict[str, Any]:
        return {
            key: bounded(value, 300) if isinstance(value, str) else [bounded(one, 300) for one in value]
            for key, value in about.items()
            if value
        }

    def safe_key(key: str) -> str:
        return key if ready.id == history.id else key.replace(history.id, ready.id)

    ready.title, ready.project, ready.model, ready.branch = (
        shorten(bounded(text, 1000), 300)
        for text in (history.title, history.project, history.model, history.branch)
    )
    ready.commit, ready.commits = as_commit(history.commit), tuple(filter(as_commit, history.commits))
    ready.person = shorten(bounded(history.person, 1000), 100)
    ready.disowned = {safe_key(key): reason for key, reason in history.disowned.items()}
    previous = history.started_at or next((turn.at for turn in history.turns if turn.at), NO_TIME)
    for turn in history.turns:
        previous = turn.at or previous
        if turn.open_since and abs(now - turn.open_since) < STILL_OPEN_FOR:
            ready.held_back += 1
        elif len(turn.text) > MAX_CHARACTERS or len(text := masked(turn.text)) > MAX_CHARACTERS:
            ready.too_long += 1
        else:
            after = (ready.turns[-1].key if ready.turns else "") if turn.after is None else turn.after
            masked_actions = list(map(mask_action, turn.actions[: MAX_PER_TURN if actions else 0]))
            ready.turns.append(
                MaskedTurn(
                    safe_key(turn.key), turn.role, text, previous, turn.at is None, after, masked_actions
                )
            )
            ready.turns[-1].about = turn.about and mask_about(turn.about)
    _mask_repeats(ready, told)
    return ready


def _without_records(error: str) -> str:
    """Take out the records that a hook or `alembic check` showed.

    No erasure would reach this copy, a private record would go to the session's space, and a claim could quote it.
    """
    before, stop, _ = error.partition(STOPPED)
    kept = (before + stop).partition(MEMORY)[0].rstrip()
    return _FINDING.sub(r"\1a record.", kept)


def _mask_repeats(session: MaskedSession, told: list[tuple[str, str]]) -> None:
    """Mask the secrets that are repeated, or given as a bare answer, with nothing beside them to show it."""
    for question, answer in pairwise(session.turns):
        if (
            len(answer.text) < 200
            and _BARE.fullmatch(answer.text)
            and _ASKS_FOR_ONE.search(question.text[-200:])
        ):
            told.append(("password", answer.text))
    # A plain word, as in "password: postgres", is no secret wherever else it stands.
    secrets = {secret: kind for kind, secret in told[:1000] if _BARE.fullmatch(secret)}
    if not secrets:
        return
    pattern = re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))))

    def hide(found: re.Match[str]) -> str:
        session.masks[secrets[found[0]]] += 1
        return f"[redacted {secrets[found[0]]}]"

    session.title, session.branch, session.project = (
        pattern.sub(hide, text) for text in (session.title, session.branch, session.project)
    )
    for turn in session.turns:
        turn.text = pattern.sub(hide, turn.text)
        for action in turn.actions:
            action.input, action.error = (
                pattern.sub(hide, action.input)[:MAX_INPUT],
                pattern.sub(hide, action.error)[:MAX_ERROR],
            )
            action.description = pattern.sub(hide, action.description)[:MAX_DESCRIPTION]


def mask_repository(found: Repository) -> Repository:
    return found._replace(name=read_name(found.name), root=shorten(mask(clean(found.root[:20_000]))[0], 300))


@lru_cache(1024)
def _safe_tool(name: str) -> str:
    return shorten(mask(clean(name))[0], MAX_TOOL)


def _safe_id(ident: str) -> str:
    return fingerprint(ident) if mask(ident)[1] else ident
