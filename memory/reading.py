"""Listing, finding and searching records. Everyone who is signed in may read all of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db.models import F, QuerySet, Sum

from foundation.core.errors import NotFound
from foundation.core.text import clean, quoted
from foundation.paging import PAGE_SIZE, Page, paginate
from memory.core.records import Origin, Status, Store
from memory.core.terms import Shelf, shelf_of
from memory.index import Scope
from memory.models import Record, RecordQuerySet, Session, Tally
from memory.search import search

STANDING = (Status.ACTIVE, Status.APPROVED, Status.PENDING)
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
    """Best first. Withdrawn records are found only by asking for their status."""
    scope = _scope_of(agent=agent, store=store, origin=origin, status=status, session=session)
    agents = [clean(agent)] if agent else list_agents()
    return search(scope, agents, query, limit, [shelf_of(store)] if store else list(Shelf))


@lru_cache(256)
def _scope_of(**filters: Any) -> Scope:
    """Kept, because writing a filter's SQL takes as long as the search. It holds no rows, so it can't go stale."""
    records = list_records(**filters)
    return Scope(records if filters["status"] else records.in_status(*STANDING))


def find_matches(
    records: QuerySet[Record],
    agents: Sequence[str],
    query: str,
    limit: int,
    shelves: Sequence[Shelf] = tuple(Shelf),
) -> list[Record]:
    """The best of `records`, which are these agents'. Naming their shelves saves reading the others."""
    return search(Scope(records), agents, query, limit, shelves)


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
    """The records that this one replaced, was replaced by, and quotes, and its session."""
    same_agent = Record.objects.with_status().filter(agent=record.agent)
    return {
        "predecessor": same_agent.filter(events__successor=record.ident).first(),
        "successor": same_agent.filter(ident__in=record.events.values("successor")).first(),
        "session": Session.objects.filter(agent=record.agent, ident=record.session).first(),
        "source": same_agent.filter(ident=record.data.get("source", "")).first(),
    }


def list_agents() -> list[str]:
    return sorted(set(Tally.objects.values_list("agent", flat=True)))


def count_records(**scope: object) -> int:
    count: int = Tally.objects.filter(**scope).aggregate(count=Sum("count"))["count"] or 0
    return count
