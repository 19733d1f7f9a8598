"""Listing, finding and searching records. Everyone who is signed in may read all of them."""

from collections.abc import Sequence

from django.db.models import QuerySet, Sum

from foundation.core.errors import NotFound
from foundation.core.text import clean, quoted
from memory import index
from memory.core.records import Origin, Status, Store
from memory.core.terms import query_terms
from memory.models import Record, RecordQuerySet, Session, Tally

STANDING = (Status.ACTIVE, Status.APPROVED, Status.PENDING)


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
    return (records.in_status(status) if status else records).order_by("-at", "-id")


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
    records = list_records(agent=agent, store=store, origin=origin, status=status, session=session)
    agents = [clean(agent)] if agent else list_agents()
    return find_matches(records if status else records.in_status(*STANDING), agents, query, limit)


def find_matches(records: QuerySet[Record], agents: Sequence[str], query: str, limit: int) -> list[Record]:
    ranked = index.rank(records, agents=agents, terms=query_terms(clean(query)), limit=limit)
    found = Record.objects.with_status().in_bulk(ranked)
    return [found[pk] for pk in ranked]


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
