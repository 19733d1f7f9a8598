from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, Min, OuterRef

from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import clean, quoted
from memory import services, storage
from memory.core.records import INTERPRETATIONS, Status, Store, first_status
from memory.core.terms import NOT_TRANSCRIPT
from memory.models import Comment, Event, Record, RecordQuerySet, Session, Standing
from memory.reading import find_matches, get_record

MAX_COMMENT = 5000
CONTEXT_TURNS = 2


class AlreadyJudged(Conflict):
    def __init__(self, record: Record) -> None:
        event = record.events.last()
        if event is None:
            super().__init__(f"No model wrote record {quoted(record.ident)}, so it needs no review.")
        else:
            why = f" Their reason: {quoted(event.reason)}." if event.reason else ""
            super().__init__(
                f"Record {quoted(record.ident)} was already {event.status} by {event.author}.{why}"
            )


@dataclass(frozen=True)
class Backlog:
    count: int
    oldest: datetime | None


def list_pending(*, agent: str = "", session: str = "", project: str = "", model: str = "") -> RecordQuerySet:
    """Oldest first."""
    given = {
        "agent": agent,
        "session": session,
        "data__associations__icontains": model and f'"distilled:{model}"',
    }
    pending = Record.objects.with_status().in_status(Status.PENDING)
    pending = pending.filter(**{key: clean(value) for key, value in given.items() if value})
    if project:
        sessions = Session.objects.filter(
            agent=OuterRef("agent"), ident=OuterRef("session"), project=clean(project)
        )
        pending = pending.filter(Exists(sessions))
    return pending.order_by("id")


def measure_backlog() -> Backlog:
    pending = Standing.objects.filter(status=Status.PENDING)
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
        records = [_get_pending(agent, ident) for ident in dict.fromkeys(idents)]
        for record in records:
            storage.add_event(record, verdict, actor.name, reason)
        for older in supersedes:
            services.mark_superseded(actor=actor, agent=agent, ident=older, by=records[0].ident)
    return records


def edit(*, actor: Actor, agent: str, ident: str, text: str) -> Record:
    """The reviewer's own wording, as a new record that supersedes the model's."""
    actor.require(Role.MEMBER, "review")
    with storage.writing_to(agent):
        old = _get_pending(agent, ident)
        kept = {key: old.data[key] for key in ("alternatives", "steps") if old.data.get(key)}
        record = {old.text_key: text, **kept}
        return services.supersede_record(
            actor=actor, agent=agent, ident=ident, record=record, reason="Edited in review."
        )


def undo(*, actor: Actor, agent: str, ident: str) -> Record:
    """Put a record back in the queue, with whatever its verdict did to others reversed. History keeps both."""
    actor.require(Role.MEMBER, "review")
    with storage.writing_to(agent):
        record = get_record(agent, ident)
        verdict = record.events.last()
        if (
            verdict is None
            or not record.is_interpretation
            or verdict.status in (Status.PENDING, Status.RETRACTED)
        ):
            raise Conflict(f"Record {quoted(ident)} has no verdict to undo.")
        if verdict.author != actor.name:
            actor.require(Role.ADMIN, f"undo {verdict.author}'s verdict")
        if (
            verdict.successor
            and (edited := get_record(agent, verdict.successor)).data.get("supersedes") == ident
        ):
            services.retract_record(
                actor=actor, agent=agent, ident=edited.ident, reason="The edit was undone."
            )
        for older in Record.objects.with_status().filter(agent=agent, events__successor=ident).distinct():
            *earlier, last = older.events.all()
            if last.successor == ident:
                restored = Status(earlier[-1].status) if earlier else first_status(older.origin)
                storage.add_event(older, restored, actor.name, "What superseded it was undone.")
        storage.add_event(record, Status.PENDING, actor.name, "Undone.")
    return record


def find_last_verdict(actor: Actor) -> Event | None:
    """The latest of this person's verdicts that still stands, which is what "undo" takes back."""
    later = Event.objects.filter(record=OuterRef("record"), number__gt=OuterRef("number"))
    verdicts = Event.objects.filter(author=actor.name, record__origin__in=INTERPRETATIONS).filter(
        ~Exists(later)
    )
    is_edit = Record.objects.filter(
        agent=OuterRef("record__agent"), ident=OuterRef("successor"), origin="written"
    )
    verdicts = verdicts.filter(status__in=(Status.APPROVED, Status.REJECTED)) | verdicts.filter(
        Exists(is_edit)
    )
    return verdicts.select_related("record").order_by("-id").first()


def add_comment(*, actor: Actor, agent: str, ident: str, text: str) -> Comment:
    actor.require(Role.MEMBER, "comment")
    if not 0 < len(text := clean(text).strip()) <= MAX_COMMENT:
        raise Invalid(f"A comment has 1 to {MAX_COMMENT:,} characters.", field="comment")
    return get_record(agent, ident).comments.create(author=actor.name, text=text)


def find_similar(record: Record, limit: int = 5) -> list[Record]:
    """Rejected and superseded ones too: that the team has said no before is worth knowing."""
    knowledge = Record.objects.with_status().filter(agent=record.agent).exclude(store=Store.TRANSCRIPT)
    return find_matches(knowledge.exclude(pk=record.pk), [record.agent], record.text, limit, NOT_TRANSCRIPT)


def find_surroundings(turn: Record) -> list[Record]:
    if not turn.session:
        return [turn]
    turns = Record.objects.with_status().filter(
        agent=turn.agent, session=turn.session, store=Store.TRANSCRIPT
    )
    before = turns.filter(pk__lt=turn.pk).order_by("-id")[:CONTEXT_TURNS]
    return [*reversed(list(before)), turn, *turns.filter(pk__gt=turn.pk).order_by("id")[:CONTEXT_TURNS]]


def _get_pending(agent: str, ident: str) -> Record:
    record = get_record(agent, ident)
    if record.status != Status.PENDING:
        raise AlreadyJudged(record)
    return record
