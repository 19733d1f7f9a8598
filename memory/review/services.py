from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, Min, OuterRef, Q
from django.utils import timezone

from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import clean, quoted
from memory import services, storage
from memory.access import is_within, private_spaces
from memory.core.records import EDITED, Status, Store
from memory.core.terms import NOT_TRANSCRIPT
from memory.models import Comment, CurrentStatus, Event, Record, RecordQuerySet, Session
from memory.projects import placing
from memory.projects.services import set_record_project
from memory.reading import find_matches, get_record, list_agents, list_records
from memory.review import undoing
from memory.spaces.sharing import share_record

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
    """Oldest first. `project` is a project's name, or a session's folder."""
    given = {
        "agent": agent,
        "session": session,
        "data__associations__icontains": model and f'"distilled:{model[:300]}"',
    }
    pending = Record.objects.visible_to(actor).with_status().in_status(Status.PENDING)
    pending = pending.filter(**{key: clean(value) for key, value in given.items() if value})
    if project:
        in_folder = Session.objects.visible_to(actor).filter(
            agent=OuterRef("agent"), ident=OuterRef("session"), project=clean(project)
        )
        pending = pending.filter(Q(placement__project__in=placing.find_keys([project])) | Exists(in_folder))
    return pending.order_by("id")


def measure_backlog(actor: Actor = ANYONE) -> Backlog:
    pending = CurrentStatus.objects.filter(status=Status.PENDING).exclude(
        Exists(Record.objects.hidden_from(actor).filter(pk=OuterRef("record")))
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
    share: str = "",
    project: str | None = None,
) -> list[Record]:
    """Approve or reject all of the records, or none.

    An approved one may take the place of older ones, get another `project`, and be copied to the space `share`.
    """
    actor.require(Role.MEMBER, "review")
    if supersedes and (verdict != Status.APPROVED or len(idents) != 1):
        raise Invalid("Only one approved record at a time can supersede others.")
    if verdict != Status.APPROVED and (share or project is not None):
        raise Invalid("Only an approved record is shared, or given a project.")
    with storage.writing_to(agent):
        records = [_get_pending(agent, ident, actor) for ident in dict.fromkeys(idents)]
        now = timezone.now()
        for record in records:
            if verdict == Status.APPROVED:
                _require_no_wider(record)
            storage.add_event(record, verdict, actor.name, reason, at=now)
            _put_in_place(record, actor, supersedes, share, project, now)
    return records


def _require_no_wider(record: Record) -> None:
    """Approval frees a proposal from its bases, which may be all that keeps it private."""
    if not is_within(record.agent, record.bases.values_list("source__agent", flat=True)):
        raise Conflict(
            f"It drew on a private space, and approving would show it to all who can read {record.agent}. "
            "Reject it, or edit it into words that they may read."
        )


def _put_in_place(
    record: Record, actor: Actor, supersedes: Sequence[str], share: str, project: str | None, now: datetime
) -> None:
    """An older record is looked for first in the space that this one is shared to."""
    subject: dict[str, Any] = {"actor": actor, "agent": record.agent, "ident": record.ident}
    if project is not None and project != record.project:
        record.project = set_record_project(**subject, project=project).project
    copy = share_record(**subject, to=share, at=now) if share else None
    there = storage.find_stored(share, supersedes) if share else {}
    for older in sorted(supersedes, key=lambda ident: ident not in there):
        new = copy if copy and older in there else record
        services.mark_superseded(actor=actor, agent=new.agent, ident=older, by=new.ident, at=now)


def edit(
    *,
    actor: Actor,
    agent: str,
    ident: str,
    text: str,
    supersedes: Sequence[str] = (),
    project: str | None = None,
) -> Record:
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
            reason=EDITED,
            at=now,
        )
        _put_in_place(new, actor, supersedes, "", project, now)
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
    """Rejected and superseded ones too: that the team has said no before is worth knowing.

    A private record is also compared with the open spaces, to which it may be shared.
    """
    private = private_spaces()
    spaces = [record.agent, *(set(list_agents(actor)) - private if record.agent in private else ())]
    knowledge = list_records(actor=actor, project=record.project).filter(agent__in=spaces)
    knowledge = knowledge.exclude(store=Store.TRANSCRIPT).exclude(pk=record.pk)
    return find_matches(knowledge, spaces, record.text, limit, NOT_TRANSCRIPT)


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
