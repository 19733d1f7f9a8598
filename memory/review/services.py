"""A reviewer's verdicts on what models have distilled or proposed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from alembic_client.text import clean, quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from memory import services, storage
from memory.access import closed_spaces, is_within, memory_lock
from memory.core.quoting import CORRECTIONS, Backing
from memory.core.records import EventKind, Status, Store
from memory.cues.services import Holder
from memory.models import Comment, Record
from memory.projects.services import set_record_project
from memory.provenance import citations
from memory.provenance.lineage import SOUND
from memory.queries import get_record
from memory.review import undo
from memory.review.replacements import choose_replaced
from memory.spaces import notes, shares

MAX_COMMENT = 5000


class AlreadyJudged(Conflict):
    def __init__(self, record: Record, actor: Actor) -> None:
        event = undo.find_deciding(notes.list_events(record, closed_spaces(actor)))
        if event is None:
            super().__init__(f"No model wrote record {quoted(record.ident)}, so it needs no review.")
        elif event.kind == EventKind.HANDED_OVER:
            super().__init__(f"{quoted(record.text)} was already shared by {event.author}.")
        else:
            why = f" Their reason: {quoted(event.reason)}." if event.reason else ""
            super().__init__(f"{quoted(record.text)} was already {event.status} by {event.author}.{why}")


def judge(
    *,
    actor: Actor,
    space: str,
    idents: Sequence[str],
    verdict: Status,
    reason: str = "",
    supersedes: Sequence[str] | None = None,
    share: str = "",
    project: str | None = None,
    backing: Backing | None = None,
    holder: Holder | None = None,
) -> list[Record]:
    """Approve or reject all of the records, or none.

    An approved one may take the place of older ones, get another `project`, and be handed over to the space `share`.
    `backing` corrects who stands behind it. Its cues that would fire often are held.
    """
    actor.require(Role.MEMBER, "review")
    if supersedes and (verdict != Status.APPROVED or len(idents) != 1):
        raise Invalid("Only one approved record at a time can supersede others.")
    if verdict != Status.APPROVED and (share or backing or project is not None):
        raise Invalid("Only an approved record is shared, or given a project or a backing.")
    if backing and backing not in CORRECTIONS:
        raise Invalid(f"A reviewer can set the backing to {', '.join(CORRECTIONS)}.", field="backing")
    with memory_lock():
        records = [_get_pending(space, ident, actor) for ident in dict.fromkeys(idents)]
        now, holder = timezone.now(), holder or Holder(actor)
        for record in records:
            if verdict == Status.APPROVED:
                _require_no_wider(record)
            if backing and not record.backing:
                raise Invalid(
                    f"Record {quoted(record.ident)} quotes nobody, so it has no backing to correct."
                )
            storage.add_event(record, verdict, actor.name, reason, at=now, backing=backing)
            if verdict == Status.APPROVED:
                older = choose_replaced(record, actor, supersedes, share)
                _put_in_place(record, holder, older, share, project, now)
    return records


def _require_no_wider(record: Record) -> None:
    """Refuse to approve a proposal whose bases are all that keeps it private."""
    if not is_within(record.space, record.bases.values_list("source__space", flat=True)):
        raise Conflict(
            f"It drew on a private space, and approving would show it to all who can read {record.space}. "
            "Reject it, or edit it into words that they may read."
        )


def _put_in_place(
    record: Record, holder: Holder, supersedes: Sequence[str], share: str, project: str | None, now: datetime
) -> None:
    """Give an approved record its project, hold its frequent cues, let it replace older ones, and hand it over."""
    actor = holder.actor
    subject: dict[str, Any] = {"actor": actor, "space": record.space, "ident": record.ident}
    if project is not None and project != record.project:
        record.project = set_record_project(**subject, project=project, is_verdict=True).project
    holder.hold_frequent(record)
    older = [_find_older(ident, record.space, share, actor) for ident in supersedes]
    for one in older:
        if one.space == record.space:
            services.mark_superseded(actor=actor, space=one.space, ident=one.ident, by=record.ident, at=now)
    if not share:
        return
    heir = shares.share_record(**subject, to=share, at=now)
    for one in older:
        if one.space == share:
            services.mark_superseded(actor=actor, space=share, ident=one.ident, by=heir.ident, at=now)


def _find_older(ident: str, space: str, share: str, actor: Actor) -> Record:
    """The record that a claim is to replace. It is looked for first in the space that the claim is shared to."""
    if share and storage.find_stored(share, [ident]):
        return get_record(share, ident, actor)
    older = get_record(space, ident, actor)
    heir = shares.find_shared(older, actor)
    if heir and heir.space not in (space, share):
        raise Conflict(
            f"Record {quoted(ident)} was shared to {quoted(heir.space)}. "
            "To replace it, share this one there too."
        )
    return heir or older


def edit(
    *,
    actor: Actor,
    space: str,
    ident: str,
    text: str,
    supersedes: Sequence[str] | None = None,
    project: str | None = None,
) -> Record:
    """The reviewer's own wording, as a new record that takes the place of the model's, and maybe of older ones."""
    actor.require(Role.MEMBER, "review")
    with memory_lock():
        old, now = _get_pending(space, ident, actor), timezone.now()
        kept = {key: old.data[key] for key in ("rationale", "alternatives", "steps") if old.data.get(key)}
        new = services.supersede_record(
            actor=actor,
            space=space,
            ident=ident,
            record={old.text_key: text, **kept},
            at=now,
            is_rewording=True,
        )
        new = get_record(space, new.ident, actor)
        _put_in_place(new, Holder(actor), choose_replaced(old, actor, supersedes, ""), "", project, now)
    return new


def give_way(*, actor: Actor, space: str, ident: str, to: Record, is_same: bool) -> Record:
    """The claim leaves the queue for a record that stands: one that says the same, or a newer one.

    The same gains the claim's quotes as evidence, if the two are in one space.
    """
    actor.require(Role.MEMBER, "review")
    with memory_lock():
        record, other = _get_pending(space, ident, actor), get_record(to.space, to.ident, actor)
        if other.status not in SOUND or other.store == Store.TRANSCRIPT:
            raise Conflict(f"Record {quoted(other.ident)} is no fact, decision or procedure that stands.")
        if not is_same and other.at < record.at:
            raise Conflict(f"Record {quoted(other.ident)} is the older one, so it can't replace this claim.")
        shares.require_same_readers(record, other.space)
        kind = EventKind.REPEATED if is_same else EventKind.OVERTAKEN
        if is_same and other.space != record.space:
            shares.hand_over(record, other, actor.name, is_copy=False, kind=kind)
            return record
        successor = other.ident if other.space == record.space else ""
        storage.add_event(record, Status.SUPERSEDED, actor.name, successor=successor, kind=kind)
        turns = storage.find_stored(space, (quote["source"] for quote in record.quotes))
        for quote in record.quotes if is_same else ():
            turn = turns.get(quote["source"])
            if turn and "action" not in quote and (start := turn.text.find(quote["quote"])) >= 0:
                citations.add_evidence(other, turn, start, start + len(quote["quote"]), record.model)
    return record


def add_comment(*, actor: Actor, space: str, ident: str, text: str) -> Comment:
    actor.require(Role.MEMBER, "comment")
    if not 0 < len(text := clean(text).strip()) <= MAX_COMMENT:
        raise Invalid(f"A comment has 1 to {MAX_COMMENT:,} characters.", field="comment")
    with memory_lock():
        record = get_record(space, ident, actor)
        if record.is_erased:
            raise Conflict("This record has been erased, so it takes no comment.")
        last = record.comments.last()
        is_repeat = last is not None and (last.author, last.text) == (actor.name, text)
        return last if last and is_repeat else record.comments.create(author=actor.name, text=text)


def _get_pending(space: str, ident: str, actor: Actor) -> Record:
    record = get_record(space, ident, actor)
    if record.status != Status.PENDING:
        raise AlreadyJudged(record, actor)
    return record
