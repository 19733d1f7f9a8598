from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from foundation.core.validation import Strict, Text
from foundation.paging import Listing, Page
from foundation.web.api import Paging
from foundation.web.requests import actor_of, as_arguments
from memory.core import records
from memory.core.quoting import Backing
from memory.queries import get_record
from memory.review import queue, services
from memory.review.neighbours import find_conflicts, find_similar
from memory.review.undo import undo_verdict
from memory.shapes import (
    RecordOut,
    approval_out,
    held_out,
    queued_out,
    record_out,
    shown_record_out,
    warning_out,
)

router = Router(tags=["review"])
Supersedes = Annotated[
    list[Text] | None,
    Field(max_length=100, description="Without it, a proposal replaces the record that it names."),
]


class QueueFilters(Schema):
    agent: str = ""
    session: str = ""
    project: str = ""
    model: str = ""


class VerdictIn(Strict):
    agent: Text
    ids: list[Text] = Field(min_length=1, max_length=1000)
    reason: Text = ""


class ApprovalIn(VerdictIn):
    supersedes: Supersedes = None
    share: Text = Field("", description="A space to hand the claims over to, with their quotes.")
    project: Text | None = Field(None, description="Another project for them. Blank means everywhere.")
    backing: Backing | None = Field(
        None, description="Corrects who stands behind them: said, agreed, pasted or assistant."
    )


class Subject(Strict):
    agent: Text
    id: Text


class Wording(Subject):
    text: Text


class EditIn(Wording):
    supersedes: Supersedes = None


class OtherIn(Subject):
    other: Text
    other_agent: Text = Field("", description="The other record's space, if that is not the claim's.")


class UndoIn(Subject):
    event: int | None = None


@router.get("/review", response=Listing[RecordOut])
def list_pending(
    request: HttpRequest, filters: Query[QueueFilters], paging: Query[Paging]
) -> Listing[dict[str, Any]]:
    """The pending records. Those that several sessions gave come first, most repeated first."""
    ordering = queue.Queue(actor := actor_of(request))
    page = paging.take(ordering.order(queue.list_pending(actor=actor, **as_arguments(filters))))
    return page.listing(lambda record: queued_out(record, ordering))


@router.get("/review/similar", response=Listing[RecordOut])
def list_similar(request: HttpRequest, agent: str, id: str) -> Listing[dict[str, Any]]:
    actor = actor_of(request)
    return Page(find_similar(get_record(agent, id, actor), actor=actor)).listing(record_out)


@router.post("/review/approve", response=Listing[RecordOut])
def approve(request: HttpRequest, body: ApprovalIn) -> Listing[dict[str, Any]]:
    """Approve all of the records or none.

    A 409 says who has judged one already. `conflicts` names records on the same subject,
    and `held` the cues that would fire often and were not turned on.
    """
    return _judge(
        request,
        body,
        records.Status.APPROVED,
        supersedes=body.supersedes,
        share=body.share,
        project=body.project,
        backing=body.backing,
    )


@router.post("/review/reject", response=Listing[RecordOut])
def reject(request: HttpRequest, body: VerdictIn) -> Listing[dict[str, Any]]:
    return _judge(request, body, records.Status.REJECTED)


def _judge(
    request: HttpRequest, body: VerdictIn, verdict: records.Status, **options: Any
) -> Listing[dict[str, Any]]:
    judged = services.judge(
        actor=actor_of(request),
        space=body.agent,
        idents=body.ids,
        verdict=verdict,
        reason=body.reason,
        **options,
    )
    return Page(judged).listing(lambda record: approval_out(record, actor_of(request)))


@router.post("/review/edit", response={201: RecordOut})
def edit(request: HttpRequest, body: EditIn) -> Status[dict[str, Any]]:
    new = services.edit(
        actor=actor_of(request), space=body.agent, ident=body.id, text=body.text, supersedes=body.supersedes
    )
    return Status(201, record_out(new) | held_out(new) | warning_out(body.text))


@router.get("/review/conflicts", response=Listing[RecordOut])
def list_conflicts(request: HttpRequest, agent: str, id: str) -> Listing[dict[str, Any]]:
    """The standing records of its project that are on the same subject."""
    actor = actor_of(request)
    return Page(find_conflicts(get_record(agent, id, actor), actor)).listing(record_out)


@router.post("/review/same", response=RecordOut)
def mark_same(request: HttpRequest, body: OtherIn) -> dict[str, Any]:
    """The claim repeats another record, and becomes more evidence on it."""
    return _give_way(request, body, is_same=True)


@router.post("/review/overtaken", response=RecordOut)
def mark_overtaken(request: HttpRequest, body: OtherIn) -> dict[str, Any]:
    """A newer record replaces the claim."""
    return _give_way(request, body, is_same=False)


def _give_way(request: HttpRequest, body: OtherIn, *, is_same: bool) -> dict[str, Any]:
    other = get_record(body.other_agent or body.agent, body.other, actor := actor_of(request))
    return record_out(
        services.give_way(actor=actor, space=body.agent, ident=body.id, to=other, is_same=is_same)
    )


@router.post("/review/undo", response=RecordOut)
def undo(request: HttpRequest, body: UndoIn) -> dict[str, Any]:
    """Undo a verdict.

    `event` is its place in the record's `history`, from 0. With it, a later verdict is never undone.
    """
    return record_out(
        undo_verdict(actor=actor_of(request), space=body.agent, ident=body.id, event=body.event)
    )


@router.post("/review/comment", response={201: RecordOut})
def comment(request: HttpRequest, body: Wording) -> Status[dict[str, Any]]:
    services.add_comment(actor=actor_of(request), space=body.agent, ident=body.id, text=body.text)
    return Status(
        201, shown_record_out(get_record(body.agent, body.id, actor_of(request)), actor_of(request))
    )
