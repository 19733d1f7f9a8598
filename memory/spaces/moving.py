"""Moving a session's records to another space, and keeping an import from bringing them back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import Exists, F, OuterRef, Subquery
from django.db.models.functions import Substr
from more_itertools import chunked

from foundation.core.errors import Conflict
from foundation.core.text import quoted
from foundation.db import any_of, save_changes
from memory import index, lineage, storage
from memory.access import private_spaces
from memory.actions import index_actions, unindex_actions
from memory.core.records import Origin, Status, Store
from memory.meaning import queue
from memory.models import Citation, Exposure, Record, RecordQuerySet, Session, Tally
from memory.projects.models import Placement
from memory.spaces.models import Move

FORK_TITLE = "A fork of a session that was moved"


def list_moving(session: Session) -> RecordQuerySet:
    """Its turns, the claims that quote them, and people's wordings of those."""
    records = Record.objects.filter(agent=session.agent)
    keys = dict(records.filter(session=session.ident).values_list("ident", "pk"))
    written = records.filter(origin=Origin.WRITTEN, data__has_key="supersedes").order_by("id")
    for key, ident, older in written.values_list("pk", "ident", "data__supersedes"):
        if str(older) in keys:
            keys[ident] = key
    return Record.objects.filter(pk__in=any_of(keys.values())).order_by("id")


def move_session(session: Session, target: str, author: str) -> None:
    """Inside `writing_to`. No copy stays behind, and what saw the records follows them."""
    records, source = list_moving(session), session.agent
    taken = _check(session, records, target)
    stores: Counter[str] = Counter()
    for some in chunked(records.iterator(storage.BATCH), storage.BATCH):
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
            agent=target, ident=Subquery(latest)
        )
        queue.forget(one.pk for one in some)
        for one in some:
            one.agent = target
            stores[one.store] += 1
        index.index_records((one.pk, one) for one in some)
        index_actions(Record.objects.filter(pk__in=any_of(one.pk for one in some)))
    for store, count in stores.items():
        Tally.objects.get_or_create(agent=target, store=store)
        Tally.objects.filter(agent=target, store=store).update(count=F("count") + count)
        Tally.objects.filter(agent=source, store=store).update(count=F("count") - count)
    Tally.objects.filter(agent=source, count=0).delete()
    Placement.objects.filter(record__in=records).update(agent=target)
    _retitle_forks(session, records)
    save_changes(session, agent=target)
    if source in private_spaces():  # What people typed in those runs and chats was not part of the session.
        Exposure.objects.filter(record__in=records, left_space=None).update(left_space=source)
    lineage.renew_bases(records)
    copies = Record.objects.with_status().filter(agent=target, share__original__in=records)
    for copy in copies.in_status(*lineage.SOUND):
        storage.add_event(
            copy, Status.SUPERSEDED, author, "Its original was moved here.", copy.share.original.ident
        )


def _retitle_forks(session: Session, records: RecordQuerySet) -> None:
    """A fork is named after turns that it copied, and that are stored under this session."""
    openings = [
        " ".join(text.split()) for text in records.values_list(Substr("text", 1, 400), flat=True)[:50]
    ]
    for other in (
        Session.objects.filter(agent=session.agent)
        .exclude(pk=session.pk)
        .exclude(title="")
        .only("title", "agent", "ident")
    ):
        title = other.title.removesuffix("…")
        if other.title == session.title or any(text.startswith(title) for text in openings):
            own = (" ".join(text.split()) for text in other.records.values_list("text", flat=True)[:50])
            if not any(text.startswith(title) for text in own):
                save_changes(other, title=FORK_TITLE)


def _check(session: Session, records: RecordQuerySet, target: str) -> set[str]:
    """The ids of its claims that are taken there."""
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
    there = Record.objects.filter(agent=target)
    same_id = records.filter(Exists(there.filter(ident=OuterRef("ident"))))
    same_turn = records.filter(Exists(there.filter(source_key=OuterRef("source_key"))))
    if (
        storage.find_sessions(target, [session.ident])
        or same_id.filter(store=Store.TRANSCRIPT).exists()
        or same_turn.exists()
    ):
        raise Conflict(
            f"{quoted(target)} already has turns of the session {quoted(session.ident)}, so nothing was moved. "
            "If they should not be in both spaces, erase one of the two."
        )
    return set(same_id.values_list("ident", flat=True))


@dataclass(frozen=True)
class Moved:
    sessions: dict[str, str] = field(default_factory=dict)
    """The space that each is in now, by its id."""
    turn_keys: set[str | None] = field(default_factory=set)

    def covers(self, session: str, key: str | None) -> bool:
        return session in self.sessions or key in self.turn_keys


def find_moved(space: str, sessions: Iterable[str], turn_keys: Iterable[str] = ()) -> Moved:
    """Which of these sessions' ids and turns' source keys have left this space, and not come back."""
    if not Move.objects.filter(source=space).exists():
        return Moved()
    others = list(Tally.objects.exclude(agent=space).values_list("agent", flat=True).distinct())
    has_left = Exists(Move.objects.filter(record=OuterRef("pk"), source=space))
    turns = Record.objects.filter(has_left, agent=OuterRef("agent"), session=OuterRef("ident"))
    gone = Session.objects.filter(Exists(turns), agent__in=others, ident__in=any_of(set(sessions)))
    keys = Record.objects.filter(has_left, agent__in=others, source_key__in=any_of(turn_keys))
    return Moved(dict(gone.values_list("ident", "agent")), set(keys.values_list("source_key", flat=True)))
