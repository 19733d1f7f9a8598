"""Listing, finding and searching the records that a person may read."""

from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any

from django.db.models import BigIntegerField, Case, F, Q, QuerySet, Sum, When

from alembic_client.errors import NotFound
from alembic_client.text import clean, quoted
from foundation.accounts.actors import Actor
from foundation.db import any_of
from foundation.paging import PAGE_SIZE, Page, paginate, read_offset
from foundation.readings import once_per_reading
from memory import access
from memory.core.closeness import is_answer
from memory.core.records import KNOWLEDGE, WITHDRAWN, Origin, Status, Store
from memory.index import SearchFilter
from memory.models import Event, Record, RecordQuerySet, Session, Tally, TurnAction
from memory.projects import placements
from memory.search.groups import StoreGroup, group_of
from memory.search.matches import search, search_page
from memory.spaces import notes

NOT_WITHDRAWN = (Status.ACTIVE, Status.APPROVED, Status.PENDING)
MAX_ANSWERS = 3
EXAMPLE_SPACE = "example"
_COMMON = (None, "", Status.ACTIVE)


def list_records(
    *,
    actor: Actor,
    space: str | None = None,
    store: Store | None = None,
    origin: Origin | None = None,
    status: Status | None = None,
    session: str | None = None,
    project: str | None = None,
) -> RecordQuerySet:
    """Return the records that this person may read, newest first.

    A project has its own records, and those that are true everywhere.
    """
    projects = placements.find_keys([project]) if project else None
    given = {"space": space, "store": store, "origin": origin, "session": session}
    records = (
        Record.objects.visible_to(actor)
        .with_status()
        .filter(**{key: clean(value) for key, value in given.items() if value})
        .in_projects(projects)
        .resting_within(projects)
    )
    if status and status != Status.ACTIVE:  # The same order, by the index that also has the status.
        records = records.in_status(status).annotate(dated=F("standing__at"), key=F("standing__record"))
        return records.order_by("-dated", "-key")  # type: ignore[misc]
    return (records.in_status(status) if status else records).order_by("-at", "-id")


def page_records(
    cursor: str | None = None, limit: int = PAGE_SIZE, *, actor: Actor, **filters: Any
) -> Page[Record]:
    """A page of `list_records`."""
    records = list_records(actor=actor, **filters)
    is_narrow = filters.get("store") or filters.get("session") or filters.get("status") not in _COMMON
    if filters.get("space") and not is_narrow:
        # The index has an agent's records in order only within each store. Sorting them all would read them all.
        stores = Tally.objects.filter(space=clean(filters["space"])).values_list("store", flat=True)
        heads = [paginate(records.filter(store=store).only("at"), cursor, limit + 1) for store in stores]
        records = list_records(actor=actor).filter(
            pk__in=[record.pk for head in heads for record in head.rows]
        )
    return paginate(records, cursor, limit)


def list_current(actor: Actor, **filters: Any) -> RecordQuerySet:
    """What a person wrote or approved, and still holds. Newest first."""
    return (
        list_records(actor=actor, **filters)
        .filter(store__in=KNOWLEDGE)
        .in_status(Status.ACTIVE, Status.APPROVED)
    )


def page_knowledge(cursor: str | None, *, actor: Actor, **filters: Any) -> Page[Record]:
    """Unerased facts, decisions and procedures. Each store's newest come by its index, past any chatter."""
    heads = [
        paginate(
            list_records(actor=actor, store=store, **filters).filter(erasure=None).only("at"),
            cursor,
            PAGE_SIZE + 1,
        )
        for store in KNOWLEDGE
    ]
    return paginate(
        list_records(actor=actor).filter(pk__in=[one.pk for head in heads for one in head.rows]), cursor
    )


def _list_reviewed(actor: Actor, space: str | None, project: str | None) -> RecordQuerySet:
    """What a person wrote or approved, with the replaced records that lead to it."""
    records = list_records(actor=actor, space=space, project=project).filter(store__in=KNOWLEDGE)
    return records.in_status(Status.ACTIVE, Status.APPROVED, Status.SUPERSEDED).without_handed_over()


def find_answers(query: str, *, actor: Actor, space: str = "", project: str = "") -> list[Record]:
    """Return the few current records that clearly bear on a question."""
    vouched = _list_reviewed(actor, space, project)
    spaces = [space] if space else list_space_names(actor)
    found = find_matches(vouched, spaces, query, 10, [StoreGroup.KNOWLEDGE], as_current=True)
    return [one for one in found if is_answer(one.fit.cosine, one.fit.share)][:MAX_ANSWERS]


def search_records(query: str, *, limit: int, actor: Actor, **filters: Any) -> list[Record]:
    """Return the records that match a query, best first, with the filters of `list_records`.

    Withdrawn records, and write-backs that rest on one, are found only by asking for their status.
    A replaced record is found as the one that stands in its place. An outdated turn is found, and marked.
    """
    return page_matches(query, None, limit, actor=actor, **filters).rows


def page_matches(
    query: str, cursor: str | None, limit: int = PAGE_SIZE, *, actor: Actor, **filters: Any
) -> Page[Record]:
    """A page of `search_records`."""
    space, store, skipped = filters.get("space"), filters.get("store"), read_offset(cursor)
    spaces, groups = (
        [clean(space)] if space else list_space_names(actor),
        [group_of(store)] if store else list(StoreGroup),
    )
    state = (
        access.closed_spaces(actor),
        placements.find_keys([filters["project"]]) if filters.get("project") else (),
    )
    scope, as_current = _filter_of(actor, state, **filters), filters.get("status") not in WITHDRAWN
    is_open = not any(value for key, value in filters.items() if key not in ("space", "project"))
    reviewed = _filter_of_reviewed(actor, state, space, filters.get("project")) if is_open else None
    found, has_more = search_page(
        scope, spaces, query, limit, groups, skipped, as_current=as_current, reviewed=reviewed
    )
    return Page(found, str(skipped + limit) if has_more else None)


@lru_cache(256)
def _filter_of_reviewed(
    actor: Actor, state: Hashable, space: str | None, project: str | None
) -> SearchFilter:
    return SearchFilter(_list_reviewed(actor, space, project))


@lru_cache(256)
def _filter_of(actor: Actor, state: Hashable, **filters: Any) -> SearchFilter:
    """Return a search's filter.

    It is cached, because writing its SQL takes as long as the search. `state` keeps it from going stale.
    """
    status = filters.pop("status", None)
    if status in (*WITHDRAWN, Status.PENDING):
        return SearchFilter(list_records(actor=actor, status=status, **filters))
    wanted = [status] if status else NOT_WITHDRAWN
    records = list_records(actor=actor, **filters).in_status(*wanted, Status.SUPERSEDED)
    # A turn may be replaced to take words out of it, so those lead nowhere.
    records = records.exclude(Q(store=Store.TRANSCRIPT, status=Status.SUPERSEDED)).without_handed_over()
    return SearchFilter(
        records if status else records.filter(Q(store=Store.TRANSCRIPT) | Q(is_outdated=False))
    )


def find_matches(
    records: QuerySet[Record],
    spaces: Sequence[str],
    query: str,
    limit: int,
    groups: Sequence[StoreGroup] = tuple(StoreGroup),
    *,
    as_current: bool = False,
) -> list[Record]:
    """Return the best matches among `records`, which are in these spaces.

    Naming their groups saves reading the others.
    """
    return search(SearchFilter(records), spaces, query, limit, groups, as_current=as_current)


def get_record(space: str, ident: str, actor: Actor) -> Record:
    record = (
        Record.objects.visible_to(actor).with_status().filter(space=clean(space), ident=clean(ident)).first()
    )
    if record is None:
        raise NotFound(
            f"The space {quoted(space)} has no record {quoted(ident)}. Check the id and the space."
        )
    return record


def get_record_by_key(pk: int, actor: Actor) -> Record:
    record = Record.objects.visible_to(actor).with_status().filter(pk=pk).first()
    if record is None:
        raise NotFound("There is no such record.")
    return record


def is_outdated(pk: int, actor: Actor) -> bool:
    return any(record.is_outdated for record in list_records(actor=actor).filter(pk=pk))


@once_per_reading
def find_relatives(record: Record, actor: Actor) -> dict[str, Record | Session | None]:
    """The turn that this record quotes, and its session. A shared record has them only for its original's readers."""
    record = find_original(record)
    return {
        "session": Session.objects.visible_to(actor).filter(space=record.space, ident=record.session).first(),
        "source": record.same_space.visible_to(actor).filter(ident=record.data.get("source", "")).first(),
    }


def find_sessions(records: Sequence[Record], actor: Actor) -> dict[int, Session]:
    """The session of each of these records that is a turn, by the turn's key."""
    turns = [one for one in records if one.store == Store.TRANSCRIPT and one.session]
    found = Session.objects.visible_to(actor).filter(
        space__in={one.space for one in turns}, ident__in=any_of(one.session for one in turns)
    )
    sessions = {(one.space, one.ident): one for one in found}
    return {one.pk: session for one in turns if (session := sessions.get((one.space, one.session)))}


def find_original(record: Record) -> Record:
    """Return the record that this one was first shared from, or else the record itself.

    Whoever shows that must check who asks.
    """
    seen = set()  # A log may bring a circle.
    while (share := record.share) and share.original_id not in seen:
        seen.add(share.original_id)
        record = share.original
    return record


def list_history(record: Record, actor: Actor) -> list[tuple[Event, Record | None]]:
    """Return each of a record's events, with the record that the event put in its place."""
    events = notes.list_events(record, access.closed_spaces(actor))
    named = record.same_space.visible_to(actor).filter(ident__in=[e.successor for e in events if e.successor])
    successors = {one.ident: one for one in named}
    return [(event, successors.get(event.successor)) for event in events]


def list_replaced_by(record: Record, actor: Actor) -> list[Record]:
    """The records in whose place this one stands now."""
    once = record.same_space.visible_to(actor).filter(events__successor=record.ident).distinct()
    superseded = once.in_status(Status.SUPERSEDED).prefetch_related("events").order_by("id")
    return [older for older in superseded if list(older.events.all())[-1].successor == record.ident]


def list_turns(session: Session) -> RecordQuerySet:
    """Return a session's turns in the order that they were said, with each replacement after the turn that it
    supersedes.
    """
    moved = [When(pk=key, then=place) for key, place in find_places(session.records).items()]
    place = Case(*moved, default=F("id"), output_field=BigIntegerField())
    return session.records.annotate(place=place).order_by("place", "id") if moved else session.records


def find_places(turns: QuerySet[Record]) -> dict[int, int]:
    """Map each of one space's turns that was stored out of its order to the key of the turn that it follows.

    That is the turn that it supersedes, or for one that a later import found, the turn that was said before it.
    """
    moved = turns.filter(data__has_any_keys=["supersedes", "after"]).order_by("id")
    if not (rows := list(moved.values_list("pk", "space", "data"))):
        return {}
    anchors = {key: data.get("supersedes", data.get("after")) for key, _, data in rows}
    stored = Record.objects.bound_to([rows[0][1]]).filter(ident__in=any_of(anchors.values()))
    keys = {"": 0, **dict(stored.values_list("ident", "pk"))}
    places: dict[int, int] = {}
    for key, anchor in anchors.items():
        if anchor in keys:
            places[key] = places.get(keys[anchor], keys[anchor])
    return places


def sort_keys(turns: QuerySet[Record]) -> list[int]:
    """Return the keys of one session's turns, in the order that they were said."""
    places = find_places(turns)
    return sorted(turns.values_list("pk", flat=True), key=lambda key: (places.get(key, key), key))


def list_actions(session: Session, actor: Actor) -> QuerySet[TurnAction]:
    return TurnAction.objects.visible_to(actor).filter(turn__space=session.space, turn__session=session.ident)


@once_per_reading
def list_space_names(actor: Actor) -> list[str]:
    names = set(Tally.objects.values_list("space", flat=True))
    return sorted(names - access.closed_spaces(actor) - find_vacated(names, actor))


def find_vacated(spaces: Collection[str], actor: Actor) -> set[str]:
    """Return the examples' space if it is among these, and has only the tombstones that their removal leaves."""
    standing = Record.objects.visible_to(actor).filter(space=EXAMPLE_SPACE, erasure=None)
    return {EXAMPLE_SPACE} if EXAMPLE_SPACE in spaces and not standing.exists() else set()


def count_records(actor: Actor, **scope: object) -> int:
    count: int = (
        Tally.objects.filter(**scope)
        .exclude(space__in=any_of(access.closed_spaces(actor)))
        .aggregate(count=Sum("count"))["count"]
        or 0
    )
    return count


def read_sessions(sessions: Sequence[Session], actor: Actor) -> list[Any]:
    """Return the turns of one space's sessions that are not withdrawn, in their order.

    They are plain rows, since there may be many.
    """
    # The store is checked below, so that the database goes by the index of sessions and not of all the agent's turns.
    records = Record.objects.visible_to(actor).filter(
        space=sessions[0].space, session__in=any_of(one.ident for one in sessions)
    )
    stored = records.values_list(
        "pk", "store", "standing__status", "source_key", "session", "ident", "data", "text", named=True
    )
    rows = [row for row in stored if row.store == Store.TRANSCRIPT and row.standing__status not in WITHDRAWN]
    places = (
        find_places(records) if any("supersedes" in row.data or "after" in row.data for row in rows) else {}
    )
    return sorted(rows, key=lambda row: (places.get(row.pk, row.pk), row.pk))


def has_brought(actor: Actor, subject: Record | Session) -> bool:
    """Whether this person wrote or shared the record, or imported the whole session."""
    if isinstance(subject, Session):
        return not subject.records.exclude(author=actor.name).exclude(data__has_key="supersedes").exists()
    is_sharer = subject.share is not None and subject.share.author == actor.name
    return is_sharer or (subject.origin in (Origin.WRITTEN, Origin.IMPORTED) and subject.author == actor.name)
