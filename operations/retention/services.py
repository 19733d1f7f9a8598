"""Retention: a space erases its sessions once they are old, and keeps its reviewed records with their quotes."""

import logging
from datetime import timedelta

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.documents.kinds import KINDS as DOCUMENT_KINDS
from alembic_client.errors import Conflict, Forbidden, Invalid
from alembic_client.text import counted, quoted
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.jobs.models import OPEN_STATES, Job
from foundation.jobs.services import list_jobs
from memory.access import memory_lock
from memory.core.records import Origin, Status, Store
from memory.models import Record, Session
from memory.spaces import services as spaces
from memory.spaces.models import Space
from memory.spaces.shares import list_handovers
from operations.erasure.services import KIND, erase_transcripts

logger = logging.getLogger(__name__)
MAX_DAYS, SESSIONS_IN_A_JOB = 36_500, 500
SLACK_DAYS = 1
"""Every erasure rewrites the database's files, so a space waits until a session is this much overdue."""


class LossOut(TypedDict):
    agent: str
    sessions: int
    """Those that would go now."""
    turns: int
    undistilled: int
    """Those of the sessions that have not been distilled whole."""
    unreviewed: int
    """The claims that wait for review, and would go with them."""
    reviewed: int
    """The records from them that stay, with their quotes, here or where they were shared."""


class RetentionOut(LossOut):
    days: int | None
    """Null keeps transcripts for ever."""
    written: bool


def _list_kept_turns(space: str) -> QuerySet[Record]:
    return Record.objects.visible_to(COMMAND_LINE).filter(space=space, store=Store.TRANSCRIPT, erasure=None)


def _list_old(space: str, days: int | None) -> QuerySet[Session]:
    """The sessions that ended more than so many days ago, or with None all of them.

    Documents are left out. One is in force however old it is.
    """
    sessions = Session.objects.visible_to(COMMAND_LINE).filter(space=space, is_erased=False)
    sessions = sessions.filter(Exists(_list_kept_turns(space).filter(session=OuterRef("ident"))))
    sessions = sessions.exclude(source__in=DOCUMENT_KINDS)
    if days is not None:
        sessions = sessions.filter(ended_at__lt=timezone.now() - timedelta(days=days))
    return sessions.order_by("ended_at")


def require_right(actor: Actor, name: str) -> spaces.SpaceView:
    """Return the space, if this person may choose what it keeps."""
    actor.require(Role.MEMBER, "choose what a space keeps")
    space = spaces.get_space(name, actor)
    if not space.is_readable:
        raise Forbidden(f"The space {quoted(name)} is private. Join it first.")
    if not space.is_own:
        actor.require(Role.ADMIN, "choose what a space of several people keeps")
    return space


def choose_retention(*, actor: Actor, name: str, days: int | None, write: bool) -> RetentionOut:
    """Count what a space would drop now. With `write`, it does so from now on."""
    require_right(actor, name)
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Invalid(f"Keep transcripts for 1 to {MAX_DAYS:,} days.", field="days")
    shown = count_loss(name, _list_old(name, days) if days else Session.objects.none())
    if write:
        spaces.set_retention(actor=actor, name=name, days=days)
    return {**shown, "days": days, "written": write}


def count_loss(space: str, old: QuerySet[Session] | None = None) -> LossOut:
    """Count what erasing some of a space's sessions would take, or erasing all."""
    old = (_list_old(space, None) if old is None else old).order_by()
    sizes = old.aggregate(sessions=Count("pk"), left=Count("pk", Q(distilled_turns__lt=F("turns"))))
    made = Record.objects.visible_to(COMMAND_LINE).with_status().exclude(store=Store.TRANSCRIPT)
    made = made.filter(
        space=space, session__in=old.values("ident"), origin__in=(Origin.DISTILLED, Origin.WRITTEN)
    )
    shared = list_handovers().filter(original__in=made.values("pk")).values("copy")
    reviewed = Record.objects.visible_to(COMMAND_LINE).with_status()
    reviewed = reviewed.filter(Q(pk__in=made.values("pk")) | Q(pk__in=shared))
    return {
        "agent": space,
        "sessions": sizes["sessions"],
        "turns": _list_kept_turns(space).filter(session__in=old.values("ident")).count(),
        "undistilled": sizes["left"],
        "unreviewed": made.in_status(Status.PENDING).count(),
        "reviewed": reviewed.in_status(Status.APPROVED, Status.ACTIVE).count(),
    }


def describe_due(due: RetentionOut) -> str:
    if due["days"] is None:
        return "Transcripts are kept for ever."
    if not due["sessions"]:
        return f"No session ended more than {counted(due['days'], 'day')} ago, so nothing goes yet."
    return (
        f"This erases {counted(due['sessions'], 'session')} with {counted(due['turns'], 'turn')}, for good. "
        f"Not distilled yet: {due['undistilled']:,}. "
        f"Unreviewed claims that go too, unless a newer session supports them: {due['unreviewed']:,}. "
        f"Reviewed records that stay, with their quotes: {due['reviewed']:,}."
    )


def drop_due(name: str, *, inline: bool = False) -> Job | None:
    """Start erasing a space's oldest due sessions, if any are due."""
    with memory_lock():
        space = Space.objects.filter(name=name).first()
        if space is None or space.keep_days is None:
            return None
        if not (sessions := list(_list_old(name, space.keep_days)[:SESSIONS_IN_A_JOB])):
            return None
        return erase_transcripts(space.keep_days_by, sessions, inline=inline)


def drop_all(actor: Actor, space: str, *, inline: bool = False) -> list[Job]:
    """Start erasing every session that a space has now. What arrives later stays."""
    with memory_lock():
        sessions = list(_list_old(space, None))
        return [
            erase_transcripts(actor.name, sessions[start : start + SESSIONS_IN_A_JOB], inline=inline)
            for start in range(0, len(sessions), SESSIONS_IN_A_JOB)
        ]


def start_due_drops() -> None:
    """Start one space's erasure, unless another is under way. Any number of sweepers may call this."""
    for name, days in Space.objects.exclude(keep_days=None).values_list("name", "keep_days"):
        is_due = _list_old(name, (days or 0) + SLACK_DAYS).exists()
        if is_due and not list_jobs(COMMAND_LINE).filter(kind=KIND, state__in=OPEN_STATES).exists():
            try:
                drop_due(name)
            except Conflict as error:  # A run is using one of the turns. The next sweep tries again.
                logger.info("The old sessions of %s wait: %s", name, error)
