"""Moving a session's records to another space, and keeping an import from bringing them back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.db.models.functions import Substr
from more_itertools import chunked

from alembic_client.errors import Conflict
from alembic_client.histories.titles import is_opening_of, make_title
from alembic_client.text import quoted
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.people import has_several_people
from foundation.db import any_of, save_changes, scan
from memory import index, storage
from memory.access import is_within, private_spaces
from memory.actions import index_actions, unindex_actions
from memory.core.records import KNOWLEDGE, WITHDRAWN, Draft, EventKind, Origin, Status, Store
from memory.models import Citation, Event, Exposure, Record, RecordQuerySet, Session, Tally
from memory.projects.models import Placement
from memory.provenance import changes, lineage
from memory.queries import list_replaced_by
from memory.search import queue
from memory.spaces import shares
from memory.spaces.models import Move, Share

FORK_TITLE = "A fork of a session that was moved"


def list_moving(session: Session) -> RecordQuerySet:
    """A session's turns, the claims that quote them, and reviewers' wordings of those.

    A replacement is a record of its own, and a shared record belongs to the space that it was shared to.
    """
    records = Record.objects.filter(space=session.space)
    is_copy = Exists(Share.objects.filter(copy=OuterRef("pk"), is_copy=True))
    own = records.filter(session=session.ident).exclude(is_copy)
    edits = Event.objects.filter(record__in=own.exclude(store=Store.TRANSCRIPT), kind=EventKind.EDITED)
    unquoted = records.filter(ident__in=edits.values("successor"), session="")  # As format 1 stored wordings.
    keys = [*own.values_list("pk", flat=True), *unquoted.values_list("pk", flat=True)]
    return Record.objects.filter(pk__in=any_of(keys)).order_by("id")


def list_relied_on(session: Session, mover: str) -> list[Record]:
    """Those of a session's records that other people have judged, worded or built on.

    If a move would take them from any of their readers, they stay as if they had been shared.
    """
    claims = list_moving(session).exclude(store=Store.TRANSCRIPT).filter(erasure=None)
    claims = claims.with_status().without_handed_over().exclude(standing__status=Status.PENDING)
    owners = {mover, session.author}
    if not has_several_people():
        owners.add(COMMAND_LINE.name)
    return [claim for claim in claims if _is_relied_on(claim, owners)]


def _is_relied_on(claim: Record, owners: set[str]) -> bool:
    if claim.events.exclude(author__in=owners).exists() or claim.shared_from.exists():
        return True
    if claim.origin == Origin.WRITTEN and claim.author not in owners:
        return True
    if claim.is_withdrawn:
        return False
    replaced = list_replaced_by(claim, COMMAND_LINE)
    is_successor = any(older.session != claim.session or not older.session for older in replaced)
    return is_successor or any(one.turn.session != claim.session for one in claim.further_evidence)


def move_session(session: Session, target: str, author: str) -> None:
    """Move a session inside `memory_lock`. What saw its records follows them, and no verdict changes."""
    source = session.space
    staying = [] if is_within(source, [target]) else list_relied_on(session, author)
    records = list_moving(session).exclude(pk__in=[one.pk for one in staying])
    Citation.objects.filter(record__in=staying, is_quote=True).delete()  # Their new originals will have them.
    taken = _check(session, records, target)
    claims = records.exclude(store=Store.TRANSCRIPT).with_status().exclude(standing__status__in=WITHDRAWN)
    twins = [pair for claim in claims for pair in _pair_with_same(claim, target)]
    _relocate(records, source, target, taken, author)
    _retitle_forks(session, records)
    _join(session, target)
    if source in private_spaces():  # What people typed in those runs and chats was not part of the session.
        Exposure.objects.filter(record__in=records, left_space=None).update(left_space=source)
    lineage.renew_bases(records)
    changes.note(records.filter(store__in=KNOWLEDGE).values_list("pk", flat=True))
    changes.note_projects()
    for claim, same in dict(twins).items():
        claim.refresh_from_db()
        shares.hand_over(claim, same, author, is_copy=False)
    for claim in staying:
        _leave_behind(claim, target, author)


def _pair_with_same(claim: Record, target: str) -> list[tuple[Record, Record]]:
    """The records that say the same once the claim has moved, each with the one that it gives way to."""
    if settled := shares.find_same(claim, target):
        return [(claim, settled)]
    waiting = shares.list_waiting(claim, target)
    if claim.status == Status.PENDING:
        return [(claim, same) for same in waiting[:1]]
    return [(same, claim) for same in waiting]


def _relocate(records: RecordQuerySet, source: str, target: str, taken: set[str], author: str) -> None:
    """Change the records' space, with their place in the index and the tallies."""
    stores: Counter[str] = Counter()
    for some in chunked(scan(records, storage.BATCH), storage.BATCH):
        index.remove_records(some)
        unindex_actions(one.pk for one in some)
        idents = [
            storage.find_free_id(target, one.ident) if one.ident in taken else one.ident for one in some
        ]
        Move.objects.bulk_create(
            Move(record=one, source=source, target=target, ident=ident, author=author)
            for one, ident in zip(some, idents, strict=True)
        )
        latest = Move.objects.filter(record=OuterRef("pk")).order_by("-id").values("ident")[:1]
        Record.objects.filter(pk__in=any_of(one.pk for one in some)).update(
            space=target, ident=Subquery(latest)
        )
        queue.forget(one.pk for one in some)
        for one in some:
            one.space = target
            stores[one.store] += 1
        index.index_records((one.pk, one) for one in some)
        index_actions(Record.objects.filter(pk__in=any_of(one.pk for one in some)))
    for store, count in stores.items():
        Tally.objects.get_or_create(space=target, store=store)
        Tally.objects.filter(space=target, store=store).update(count=F("count") + count)
        Tally.objects.filter(space=source, store=store).update(count=F("count") - count)
    Tally.objects.filter(space=source, count=0).delete()
    Placement.objects.filter(record__in=records).update(space=target)


def _join(session: Session, target: str) -> None:
    """Move the session's row, or add it to that of the part of the session that is there already."""
    other = storage.find_sessions(target, [session.ident]).get(session.ident)
    if other is None:
        save_changes(session, space=target)
        return
    save_changes(
        other,
        turns=other.turns + session.turns,
        distilled_turns=other.distilled_turns + session.distilled_turns,
        started_at=min(other.started_at, session.started_at),
        ended_at=max(other.ended_at, session.ended_at),
    )
    Placement.objects.filter(session=session).update(session=other)
    session.delete()


def _leave_behind(claim: Record, target: str, author: str) -> None:
    """Make a claim that stays a shared record, by giving it an original beside its turns."""
    if not claim.quotes:
        return
    draft = Draft(
        space=target,
        ident=storage.find_free_id(target, claim.ident),
        store=Store(claim.store),
        origin=Origin(claim.origin),
        at=claim.at,
        text=claim.text,
        author=claim.author,
        data=claim.data,
        confidence=claim.confidence,
        session=claim.session,
    )
    [original] = storage.append([draft])
    Share.objects.create(original=original, copy=claim, author="")
    storage.add_event(original, Status.SUPERSEDED, author, kind=EventKind.HANDED_OVER)


def _retitle_forks(session: Session, records: RecordQuerySet) -> None:
    """Rename the forks that are named after turns of this session, which they copied."""
    openings = list(records.values_list(Substr("text", 1, 1000), flat=True)[:50])
    made, starts = set(map(make_title, openings)), [" ".join(text.split()) for text in openings]
    for other in (
        Session.objects.filter(space=session.space)
        .exclude(pk=session.pk)
        .exclude(title="")
        .only("title", "space", "ident")
    ):
        if (
            other.title == session.title
            or other.title in made
            or any(text.startswith(other.title.removesuffix("…")) for text in starts)
        ):
            own = other.records.values_list("text", flat=True)[:50]
            if not any(is_opening_of(other.title, text) for text in own):
                save_changes(other, title=FORK_TITLE)


def _check(session: Session, records: RecordQuerySet, target: str) -> set[str]:
    """Refuse a move that can't be made, and return the ids of its claims that are taken in the target."""
    if records.filter(remnant__isnull=False).exists():
        raise Conflict("Some of this session is being erased. Move it once that job has ended.")
    quotes = Citation.objects.filter(is_quote=True, record__erasure=None)
    for across in (
        quotes.filter(turn__in=records).exclude(record__in=records),
        quotes.filter(record__in=records).exclude(turn__in=records),
    ):
        if ident := across.values_list("record__ident", flat=True).first():
            raise Conflict(
                f"Record {quoted(ident)} quotes both this session and another. Erase it, and then move this."
            )
    there = Record.objects.filter(space=target)
    same_id = records.filter(Exists(there.filter(ident=OuterRef("ident"))))
    same_turn = records.filter(Exists(there.filter(source_key=OuterRef("source_key"))))
    if (
        _has_namesake(session, target)
        or same_id.filter(store=Store.TRANSCRIPT).exists()
        or same_turn.exists()
    ):
        raise Conflict(
            f"{quoted(target)} already has turns of the session {quoted(session.ident)}, so nothing was moved. "
            "If they should not be in both spaces, erase one of the two."
        )
    return set(same_id.values_list("ident", flat=True))


def _has_namesake(session: Session, target: str) -> bool:
    """Whether the target has a session of this id, other than a part of this one that a move parted from it."""
    other = storage.find_sessions(target, [session.ident]).get(session.ident)
    if other is None:
        return False
    moves = Move.objects.filter(record__session=session.ident)
    parted = Q(record__space=target, source=session.space) | Q(record__space=session.space, source=target)
    return other.is_erased or session.is_erased or not moves.filter(parted).exists()


@dataclass(frozen=True)
class Moved:
    places: dict[str, str] = field(default_factory=dict)
    """The space that each session is in now, by its id."""
    sessions: dict[str, str] = field(default_factory=dict)
    """Those of `places` to which new turns follow, since that shows them to nobody else."""
    turn_keys: set[str | None] = field(default_factory=set)

    def covers(self, session: str, key: str | None) -> bool:
        return session in self.sessions or key in self.turn_keys


def find_moved(space: str, sessions: Iterable[str], turn_keys: Iterable[str] = ()) -> Moved:
    """Which of these sessions' ids and turns' source keys have left this space, and not come back."""
    if not Move.objects.filter(source=space).exists():
        return Moved()
    others = list(Tally.objects.exclude(space=space).values_list("space", flat=True).distinct())
    has_left = Exists(Move.objects.filter(record=OuterRef("pk"), source=space))
    turns = Record.objects.filter(has_left, space=OuterRef("space"), session=OuterRef("ident"))
    gone = Session.objects.filter(Exists(turns), space__in=others, ident__in=any_of(set(sessions)))
    keys = Record.objects.filter(has_left, space__in=others, source_key__in=any_of(turn_keys))
    places = dict(gone.values_list("ident", "space"))
    narrower = {place for place in set(places.values()) if is_within(place, [space])}
    followed = {ident: place for ident, place in places.items() if place in narrower}
    return Moved(places, followed, set(keys.values_list("source_key", flat=True)))
