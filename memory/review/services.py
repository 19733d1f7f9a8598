from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, Min, OuterRef
from django.utils import timezone

from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import clean, quoted
from memory import services, storage
from memory.core.records import Status, Store
from memory.core.terms import NOT_TRANSCRIPT
from memory.models import Comment, CurrentStatus, Event, Record, RecordQuerySet, Session
from memory.reading import find_matches, get_record
from memory.review import undoing

MAX_COMMENT = 5000
CONTEXT_TURNS = 2


class AlreadyJudged(Conflict):
    def __init__(self, record: Record) -> None:
        event = undoing.deciding_event(record)
        if event is None:
            super().__init__(f"No model wrote record {quoted(record.ident)}, so it needs no review.")
        else:
            why = f" Their reason: {quoted(event.reason)}." if event.reason else ""
            super().__init__(f"{quoted(record.text)} was already {event.status} by {event.author}.{why}")


@dataclass(frozen=True)
class Backlog:
    count: int
    oldest: datetime | None


def list_pending(
    *, actor: Actor = ANYONE, agent: str = "", session: str = "", project: str = "", model: str = ""
) -> RecordQuerySet:
    """Oldest first."""
    given = {
        "agent": agent,
        "session": session,
        "data__associations__icontains": model and f'"distilled:{model[:300]}"',
    }
    pending = Record.objects.visible_to(actor).with_status().in_status(Status.PENDING)
    pending = pending.filter(**{key: clean(value) for key, value in given.items() if value})
    if project:
        sessions = Session.objects.visible_to(actor).filter(
            agent=OuterRef("agent"), ident=OuterRef("session"), project=clean(project)
        )
        pending = pending.filter(Exists(sessions))
    return pending.order_by("id")


def measure_backlog(actor: Actor = ANYONE) -> Backlog:
    pending = CurrentStatus.objects.filter(status=Status.PENDING).exclude(
        record__in=Record.objects.hidden_from(actor)
    )
    return Backlog(**pending.aggregate(count=Count("pk"), oldest=Min("recorded_at")))


def judge(
    *,
    actor: Actor,
    agent: str,
    idents: Sequence[str],
    verdict: Status,
    reason: str = "",
    supersedes: Sequence[str] = (),
) -> list[Record]:
    """Approve or reject all of the records, or none. An approved one may take the place of older ones."""
    actor.require(Role.MEMBER, "review")
    if supersedes and (verdict != Status.APPROVED or len(idents) != 1):
        raise Invalid("Only one approved record at a time can supersede others.")
    with storage.writing_to(agent):
        records = [_get_pending(agent, ident, actor) for ident in dict.fromkeys(idents)]
        now = timezone.now()
        for record in records:
            storage.add_event(record, verdict, actor.name, reason, at=now)
        for older in supersedes:
            services.mark_superseded(actor=actor, agent=agent, ident=older, by=records[0].ident, at=now)
    return records


def edit(*, actor: Actor, agent: str, ident: str, text: str, supersedes: Sequence[str] = ()) -> Record:
    """The reviewer's own wording, as a new record that takes the place of the model's, and maybe of older ones."""
    actor.require(Role.MEMBER, "review")
    with storage.writing_to(agent):
        old, now = _get_pending(agent, ident, actor), timezone.now()
        kept = {key: old.data[key] for key in ("alternatives", "steps") if old.data.get(key)}
        new = services.supersede_record(
            actor=actor,
            agent=agent,
            ident=ident,
            record={old.text_key: text, **kept},
            reason=undoing.EDITED,
            at=now,
        )
        for older in supersedes:
            services.mark_superseded(actor=actor, agent=agent, ident=older, by=new.ident, at=now)
    return new


def undo(*, actor: Actor, agent: str, ident: str, event: int | None = None) -> Record:
    """Put a record back in the queue. `event` is the verdict's place in its history, so that no later one is undone."""
    return undoing.undo_verdict(actor=actor, agent=agent, ident=ident, number=event)


def find_last_verdict(actor: Actor) -> Event | None:
    return undoing.find_last_verdict(actor)


def add_comment(*, actor: Actor, agent: str, ident: str, text: str) -> Comment:
    actor.require(Role.MEMBER, "comment")
    if not 0 < len(text := clean(text).strip()) <= MAX_COMMENT:
        raise Invalid(f"A comment has 1 to {MAX_COMMENT:,} characters.", field="comment")
    with storage.writing_to(agent):
        record = get_record(agent, ident, actor)
        if record.is_erased:
            raise Conflict("This record has been erased, so it takes no comment.")
        last = record.comments.last()
        is_repeat = last is not None and (last.author, last.text) == (actor.name, text)
        return last if last and is_repeat else record.comments.create(author=actor.name, text=text)


def find_similar(record: Record, limit: int = 5, actor: Actor = ANYONE) -> list[Record]:
    """Rejected and superseded ones too: that the team has said no before is worth knowing."""
    knowledge = record.same_space.visible_to(actor).exclude(store=Store.TRANSCRIPT)
    return find_matches(knowledge.exclude(pk=record.pk), [record.agent], record.text, limit, NOT_TRANSCRIPT)


def find_surroundings(turn: Record) -> list[Record]:
    if not turn.session:
        return [turn]
    turns = turn.same_space.filter(session=turn.session, store=Store.TRANSCRIPT)
    before = turns.filter(pk__lt=turn.pk).order_by("-id")[:CONTEXT_TURNS]
    return [*reversed(list(before)), turn, *turns.filter(pk__gt=turn.pk).order_by("id")[:CONTEXT_TURNS]]


def _get_pending(agent: str, ident: str, actor: Actor) -> Record:
    record = get_record(agent, ident, actor)
    if record.status != Status.PENDING:
        raise AlreadyJudged(record)
    return record
