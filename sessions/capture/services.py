from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.documents.kinds import KINDS, WRITERS
from alembic_client.errors import Invalid
from alembic_client.histories.history import History, ReadTurn, as_id
from alembic_client.histories.locating import Locator
from alembic_client.histories.masking import mask_repository, mask_session
from alembic_client.histories.programs import NOTICE, REASONS
from alembic_client.histories.readers import parse_format
from alembic_client.masking import mask
from alembic_client.names import ERASED
from alembic_client.projects import Certainty, Repository
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.access import closed_spaces, memory_lock, private_spaces
from memory.actions import ActionCount, count_actions
from memory.core.parsing import GivenAction
from memory.erasure.tombstones import find_erased
from memory.models import Session
from memory.projects import placements
from memory.spaces.moves import find_moved
from memory.spaces.services import name_history_space, name_own_space, open_history_space
from memory.storage import count_earlier_actions, find_by_source_key, find_turn_rows
from sessions.writer import Writer


class StoredTurn(TypedDict):
    actions: int
    failed: int
    committing: int
    withdrawn: bool


def is_private(*, actor: Actor, space: str) -> bool:
    """Say whether the space is private, or is the sender's own and will be once it is made."""
    return space in private_spaces() or space == name_own_space(actor)


def describe_stored(*, actor: Actor, space: str, keys: Iterable[str]) -> dict[str, StoredTurn]:
    """Describe the stored turns that are not erased, which tells the sender whether it knows more."""
    rows = [
        row for row in find_turn_rows(name_history_space(actor, space), keys).values() if row.text != ERASED
    ]
    counts = count_actions(row.pk for row in rows)
    earlier = count_earlier_actions([row.pk for row in rows])
    return {
        row.source_key: {
            "actions": size + earlier.get(row.pk, 0),
            "failed": failed,
            "committing": committing,
            "withdrawn": bool(row.verdict),
        }
        for row in rows
        for size, failed, committing in [counts.get(row.pk, ActionCount())]
    }


def find_missing(*, actor: Actor, space: str, keys: Sequence[tuple[str, str]]) -> list[str]:
    """Return the turns' keys that are wanted, from pairs of a session's id and a key. Nothing erased is."""
    idents, turn_keys = [ident for ident, _ in keys], [key for _, key in keys]
    space = name_history_space(actor, space)
    known = find_by_source_key(space, turn_keys, "ident")
    erased, moved = find_erased(space, idents, turn_keys), find_moved(space, idents, turn_keys)
    closed = closed_spaces(actor)
    return [
        key
        for ident, key in keys
        if not (
            key in known
            or key in moved.turn_keys
            or erased.covers(ident, key)
            or moved.sessions.get(ident) in closed
        )
    ]


def find_unsure(*, actor: Actor, space: str, idents: Iterable[str]) -> dict[str, int]:
    """Return the sessions whose projects the sender may know better, each with its present certainty."""
    sessions = Session.objects.visible_to(actor).filter(space=space, ident__in=any_of(idents))
    return dict(sessions.filter(certainty__lt=Certainty.REMOTE).values_list("ident", "certainty"))


def find_without_commit(*, actor: Actor, space: str, idents: Iterable[str]) -> list[str]:
    """Return the stored sessions that lack the commit at which they began."""
    sessions = Session.objects.visible_to(actor).filter(space=space, ident__in=any_of(idents))
    return list(sessions.filter(commit="", is_erased=False).values_list("ident", flat=True))


def receive(*, actor: Actor, space: str, sessions: Sequence[dict[str, Any]]) -> tuple[list[int], int]:
    """Store sessions. Return how many turns of each were new, and how many secrets the sender had missed."""
    space = open_history_space(actor, space)
    writer = Writer(actor=actor, space=space, write=True)
    ready, locator = [], Locator(placements.load_known(space), on_disk=False)
    for sent in sessions:
        if any(mask(turn["key"])[1] for turn in sent["turns"]):
            raise Invalid("A turn's key holds what looks like a secret.")
        history = History(
            sent["id"],
            list(map(_read_turn, sent["turns"])),
            sent["title"],
            sent["project"],
            sent["model"],
            parent=as_id(sent["parent"]),
            branch=sent.get("branch", ""),
            commit=sent.get("commit", ""),
            person=sent.get("person", ""),
            commits=tuple(sent.get("commits", ())),
            disowned={
                key: why if why in REASONS else NOTICE for key, why in sent.get("disowned", {}).items()
            },
        )
        session = mask_session(history, _read_source(sent), timezone.now())
        inferred = {turn["key"] for turn in sent["turns"] if turn["at_inferred"]}
        session.turns = [replace(turn, at_inferred=turn.key in inferred) for turn in session.turns]
        found = sent.get("repository")
        session.repository = (
            mask_repository(Repository(**found)) if found else locator.locate(sent["project"])
        )
        ready.append(session)
    outcomes = [writer.add(session) for session in ready]
    writer.flush()
    writer.mend_stored()
    with memory_lock():
        placements.improve(space, {session.id: session.repository for session in ready if not session.turns})
        placements.guess_again(space)
    return [outcome.new for outcome in outcomes], sum(session.masks.total() for session in ready)


def _read_source(sent: dict[str, Any]) -> str:
    is_document = sent["source"] in KINDS
    for turn in sent["turns"]:
        if (turn["role"] in WRITERS) != is_document or (turn.get("about") and not is_document):
            raise Invalid("A document's passages have the role 'document' or 'bot', and no other turn has.")
    return str(sent["source"]) if is_document else parse_format(sent["source"]).name


def _read_turn(sent: dict[str, Any]) -> ReadTurn:
    deeds = [GivenAction(**one).deed for one in sent.get("actions", ())]
    return ReadTurn(
        sent["key"],
        sent["role"],
        sent["text"],
        sent["at"],
        actions=deeds,
        after=sent.get("after"),
        about=sent.get("about"),
    )
