"""A week in a few lines, made by code and for nothing. Of private spaces it has only counts."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q
from more_itertools import map_reduce

from alembic_client.text import counted, shorten
from employees.webhooks.services import list_deliveries
from foundation.accounts.actors import ANYONE, COMMAND_LINE
from foundation.core.money import show_usd
from foundation.gateway.ledger import find_budget, list_calls, total_charges
from foundation.jobs.models import JobState
from foundation.jobs.services import list_jobs
from memory.core.records import Status, Store
from memory.models import Event, Record
from memory.prompts import open_binding
from memory.recall import vouched_records
from memory.review.queue import list_conflicts, measure_backlog
from operations.progress import services as progress

MAX_DECISIONS, MAX_COMPARED, MAX_FAILURES = 30, 100, 5


def write_digest(until: datetime) -> str:
    week = (until - timedelta(days=7), until)
    spent = total_charges(list_calls().filter(created_at__range=week)).cost_usd
    parts = [
        f"Alembic's digest, from {week[0]:%Y-%m-%d} to {until:%Y-%m-%d}",
        _list_decisions(week),
        _describe_events(week),
        _describe_queue(),
        _describe_waiting(),
        _list_failures(week),
        _count_lost_posts(week),
        f"Spent: {show_usd(spent)}. The monthly budget is {show_usd(find_budget())}.",
        settings.PUBLIC_URL,
    ]
    return "\n\n".join(filter(None, parts))


def _list_decisions(week: tuple[datetime, datetime]) -> str:
    approved = Event.objects.filter(status=Status.APPROVED, at__range=week).values("record")
    current = vouched_records(replace(open_binding(ANYONE), stores=(Store.DECISION,)))
    new = current.filter(Q(at__range=week) | Q(pk__in=approved)).order_by("-at", "-id")
    count = new.count()
    heading = f"New decisions: {count or 'none'}."
    if count > MAX_DECISIONS:
        heading += " These are the latest."
    lines = [heading]
    for project, records in sorted(map_reduce(new[:MAX_DECISIONS], lambda one: one.project or "").items()):
        lines += [f"In {project}:" if project else "Everywhere:", *map(_describe, records)]
    return "\n".join(lines)


def _describe(record: Record) -> str:
    return f"- {shorten(record.text, 300)} ({record.provenance})"


def _describe_events(week: tuple[datetime, datetime]) -> str:
    counts = sum(progress.count_events(*week).values(), Counter[str]())
    return progress.summarise_events([progress.describe_week(week[0].date(), counts)])


def _describe_waiting() -> str:
    """Count what waits in all spaces, and the laptops that need a look. No space and no person is named."""
    waiting, laptops = progress.list_waiting(ANYONE), len(progress.list_laptops(COMMAND_LINE))
    counts = {
        "Claims that wait in private spaces": sum(one["claims"] for one in waiting if one["is_closed"]),
        "Sessions that wait to be distilled": sum(one["sessions"] for one in waiting),
        "Laptops that are quiet or run another version": laptops,
    }
    return " ".join(f"{label}: {count:,}." for label, count in counts.items() if count)


def _describe_queue() -> str:
    if not (waiting := measure_backlog(ANYONE).count):
        return "No claim waits for review in the open spaces."
    conflicts, remark = list_conflicts(ANYONE, among=MAX_COMPARED)
    claims = counted(waiting, "claim")
    return f"Waiting for review: {claims}. Possible conflicts among them: {len(conflicts)}. {remark}".strip()


def _list_failures(week: tuple[datetime, datetime]) -> str:
    """List the week's failed jobs by title alone, since an error may quote anything."""
    failed = list_jobs(ANYONE).filter(
        state__in=(JobState.FAILED, JobState.STOPPED, JobState.WAITING),
        is_private=False,
        ended_at__range=week,
    )
    titles = failed.values_list("title", flat=True)[:MAX_FAILURES]
    return "\n".join([f"Failed jobs: {failed.count() or 'none'}.", *(f"- {title}" for title in titles)])


def _count_lost_posts(week: tuple[datetime, datetime]) -> str:
    """Count the week's failed deliveries. Only admins see deliveries, so none is named."""
    lost = list_deliveries(COMMAND_LINE).filter(job__state=JobState.FAILED, job__ended_at__range=week).count()
    if not lost:
        return ""
    return f"Posts that were not delivered: {lost}. An admin can see why on the Webhooks page."
