"""Listing, finding and searching records. Everyone who is signed in may read all of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db.models import BigIntegerField, Case, F, QuerySet, Sum, When

from foundation.core.errors import NotFound
from foundation.core.text import clean, quoted
from foundation.db import any_of
from foundation.paging import PAGE_SIZE, Page, paginate, read_offset
from memory.core.records import Origin, Status, Store
from memory.core.terms import StoreGroup, group_of
from memory.index import SearchFilter
from memory.models import Event, Record, RecordQuerySet, Session, Tally
from memory.search import search, search_page

NOT_WITHDRAWN = (Status.ACTIVE, Status.APPROVED, Status.PENDING)
_COMMON = (None, "", Status.ACTIVE)


def list_records(
    *,
    agent: str | None = None,
    store: Store | None = None,
    origin: Origin | None = None,
    status: Status | None = None,
    session: str | None = None,
) -> RecordQuerySet:
    """Newest first."""
    given = {"agent": agent, "store": store, "origin": origin, "session": session}
    records = Record.objects.with_status().filter(
        **{key: clean(value) for key, value in given.items() if value}
    )
    if status and status != Status.ACTIVE:  # The same order, by the index that also has the status.
        records = records.in_status(status).annotate(dated=F("standing__at"), key=F("standing__record"))
        return records.order_by("-dated", "-key")  # type: ignore[misc]
    return (records.in_status(status) if status else records).order_by("-at", "-id")


def page_records(cursor: str | None = None, limit: int = PAGE_SIZE, **filters: Any) -> Page[Record]:
    """A page of `list_records`."""
    records = list_records(**filters)
    is_narrow = filters.get("store") or filters.get("session") or filters.get("status") not in _COMMON
    if filters.get("agent") and not is_narrow:
        # The index has an agent's records in order only within each store. Sorting them all would read them all.
        stores = Tally.objects.filter(agent=clean(filters["agent"])).values_list("store", flat=True)
        heads = [paginate(records.filter(store=store).only("at"), cursor, limit + 1) for store in stores]
        records = list_records().filter(pk__in=[record.pk for head in heads for record in head.rows])
    return paginate(records, cursor, limit)


def search_records(
    query: str,
    *,
    limit: int,
    agent: str | None = None,
    store: Store | None = None,
    origin: Origin | None = None,
    status: Status | None = None,
    session: str | None = None,
) -> list[Record]:
    """Best first. Withdrawn records, and write-backs that rest on one, are found only by asking for their status."""
    filters = {"agent": agent, "store": store, "origin": origin, "status": status, "session": session}
    return page_matches(query, None, limit, **filters).rows


def page_matches(query: str, cursor: str | None, limit: int = PAGE_SIZE, **filters: Any) -> Page[Record]:
    """A page of `search_records`."""
    agent, store, skipped = filters.get("agent"), filters.get("store"), read_offset(cursor)
    agents, groups = (
        [clean(agent)] if agent else list_agents(),
        [group_of(store)] if store else list(StoreGroup),
    )
    found, has_more = search_page(_scope_of(**filters), agents, query, limit, groups, skipped)
    return Page(found, str(skipped + limit) if has_more else None)


@lru_cache(256)
def _scope_of(**filters: Any) -> SearchFilter:
    """Kept, because writing a filter's SQL takes as long as the search. It holds no rows, so it can't go stale."""
    records = list_records(**filters)
    current = records.in_status(*NOT_WITHDRAWN).filter(is_outdated=False)  # type: ignore[misc]
    return SearchFilter(records if filters.get("status") else current)


def find_matches(
    records: QuerySet[Record],
    agents: Sequence[str],
    query: str,
    limit: int,
    groups: Sequence[StoreGroup] = tuple(StoreGroup),
) -> list[Record]:
    """The best of `records`, which are these agents'. Naming their groups saves reading the others."""
    return search(SearchFilter(records), agents, query, limit, groups)


def get_record(agent: str, ident: str) -> Record:
    record = Record.objects.with_status().filter(agent=clean(agent), ident=clean(ident)).first()
    if record is None:
        raise NotFound(
            f"The agent {quoted(agent)} has no record {quoted(ident)}. Check the id and the agent."
        )
    return record


def get_record_by_key(pk: int) -> Record:
    record = Record.objects.with_status().filter(pk=pk).first()
    if record is None:
        raise NotFound("There is no such record.")
    return record


def find_relatives(record: Record) -> dict[str, Record | Session | None]:
    """The turn that this record quotes, and its session."""
    same_agent = Record.objects.with_status().filter(agent=record.agent)
    return {
        "session": Session.objects.filter(agent=record.agent, ident=record.session).first(),
        "source": same_agent.filter(ident=record.data.get("source", "")).first(),
    }


def list_history(record: Record) -> list[tuple[Event, Record | None]]:
    """Each event, with the record that it put in this one's place."""
    events = list(record.events.all())
    named = Record.objects.filter(agent=record.agent, ident__in=[e.successor for e in events if e.successor])
    successors = {one.ident: one for one in named}
    return [(event, successors.get(event.successor)) for event in events]


def list_replaced_by(record: Record) -> list[Record]:
    """The records in whose place this one stands now."""
    once = Record.objects.with_status().filter(agent=record.agent, events__successor=record.ident).distinct()
    superseded = once.in_status(Status.SUPERSEDED).prefetch_related("events").order_by("id")
    return [older for older in superseded if list(older.events.all())[-1].successor == record.ident]


def list_turns(session: Session) -> RecordQuerySet:
    """In the order that they were said, with each replacement after the turn that it supersedes."""
    moved = [When(pk=key, then=place) for key, place in find_places(session.records).items()]
    place = Case(*moved, default=F("id"), output_field=BigIntegerField())
    return session.records.annotate(place=place).order_by("place", "id") if moved else session.records


def find_places(turns: QuerySet[Record]) -> dict[int, int]:
    """For each of these turns that supersedes another, the key of the one that first stood there."""
    replacements = list(turns.filter(origin=Origin.WRITTEN, data__has_key="supersedes").order_by("id"))
    olders = Record.objects.filter(
        agent__in={one.agent for one in replacements},
        ident__in=any_of(one.data["supersedes"] for one in replacements),
    )
    keys = {(agent, ident): key for agent, ident, key in olders.values_list("agent", "ident", "pk")}
    places: dict[int, int] = {}
    for one in replacements:
        if older := keys.get((one.agent, one.data["supersedes"])):
            places[one.pk] = places.get(older, older)
    return places


def list_agents() -> list[str]:
    return sorted(set(Tally.objects.values_list("agent", flat=True)))


def count_records(**scope: object) -> int:
    count: int = Tally.objects.filter(**scope).aggregate(count=Sum("count"))["count"] or 0
    return count
