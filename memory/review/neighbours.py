"""The records and turns that a reviewer should see beside a claim."""

from dataclasses import dataclass, field

from alembic_client.histories.actions import Action
from foundation.accounts.actors import Actor
from memory.access import private_spaces
from memory.actions import read_actions
from memory.core.closeness import is_close, is_similar
from memory.core.records import Origin, Store
from memory.models import Record, RecordQuerySet, Session
from memory.provenance.lineage import SOUND
from memory.queries import find_matches, find_relatives, list_records, list_space_names, list_turns, sort_keys
from memory.search.groups import NOT_TRANSCRIPT

CONTEXT_TURNS = 2
MAX_CONFLICTS = 5


def find_similar(record: Record, limit: int = 5, *, actor: Actor) -> list[Record]:
    """The records that are like this one. Withdrawn ones count, since an earlier no is worth knowing."""
    spaces, knowledge = _list_comparable(record, actor)
    found = find_matches(knowledge, spaces, record.text, limit, NOT_TRANSCRIPT)
    return [one for one in found if is_similar(record.text, one.text, one.fit.cosine)]


def find_conflicts(record: Record, actor: Actor) -> list[Record]:
    """The current records of this one's project and subject. A person should say which holds."""
    spaces, knowledge = _list_comparable(record, actor)
    standing = knowledge.in_status(*SOUND).exclude(origin=Origin.OBSERVED)
    found = find_matches(standing, spaces, record.text, 4 * MAX_CONFLICTS, NOT_TRANSCRIPT)
    close = [one for one in found if is_close(_subject(record, one), _subject(one, record), one.fit.cosine)]
    heir = record.find_heir() if close else None
    return [one for one in close if one != heir][:MAX_CONFLICTS]


def _subject(record: Record, other: Record) -> str:
    """The text by which a record is compared. A procedure's title alone is too short, but for another title."""
    steps = () if other.store == record.store else record.data.get("steps", ())
    return "\n".join([record.text, *steps])


def _list_comparable(record: Record, actor: Actor) -> tuple[list[str], RecordQuerySet]:
    """The spaces and records to compare with. A private record is also compared with the open spaces."""
    private = private_spaces()
    spaces = [record.space, *(set(list_space_names(actor)) - private if record.space in private else ())]
    knowledge = list_records(actor=actor, project=record.project).filter(space__in=spaces)
    return spaces, knowledge.exclude(store=Store.TRANSCRIPT).exclude(pk=record.pk).without_handed_over()


def find_surroundings(turn: Record, reach: int = CONTEXT_TURNS) -> list[Record]:
    if not turn.session:
        return [turn]
    turns = turn.same_space.filter(session=turn.session, store=Store.TRANSCRIPT)
    keys = sort_keys(turns)
    place = keys.index(turn.pk)
    near = keys[max(place - reach, 0) : place + reach + 1]
    found = turns.in_bulk(near)
    return [found[key] for key in near]


@dataclass
class NearTurn:
    """A turn near a claim's quotes."""

    turn: Record
    follows_gap: bool
    places: list[tuple[int, int]] = field(default_factory=list)
    """Of the quotes in its text."""
    actions: list[Action] = field(default_factory=list)
    """Those that are quoted."""


def list_passages(record: Record, actor: Actor) -> list[NearTurn]:
    """The quoted turns in the order that they were said, each with the turn before it and the one after."""
    session = find_relatives(record, actor)["session"]
    if not (record.quotes and isinstance(session, Session)):
        source = find_relatives(record, actor)["source"]
        turns, order = [source] if isinstance(source, Record) else [], {}
    else:
        listed = list(list_turns(session).values_list("pk", "ident"))
        sources = {quote["source"] for quote in record.quotes}
        quoted = [place for place, (_, ident) in enumerate(listed) if ident in sources]
        order = {
            key: place for place, (key, _) in enumerate(listed) if any(abs(place - at) <= 1 for at in quoted)
        }
        turns = sorted(session.records.filter(pk__in=order), key=lambda turn: order[turn.pk])
    passages, last = [], None
    for turn in turns:
        passage = NearTurn(turn, last is not None and order[turn.pk] > last + 1)
        for quote in (one for one in record.quotes if one["source"] == turn.ident):
            if "action" in quote:
                passage.actions += read_actions([turn.pk]).get(turn.pk, [])[quote["action"] :][:1]
            elif (start := turn.text.find(quote["quote"], quote.get("position", 0))) >= 0:
                passage.places.append((start, start + len(quote["quote"])))
        passages.append(passage)
        last = order.get(turn.pk)
    return passages
