from django.http import HttpRequest
from ninja import Query, Router, Status

from conversations import approvals, services, shapes
from conversations.shapes import ApprovalOut, CompactionOut, ConversationOut, PreviewOut, StatusOut, TurnOut
from employees.services import get_employee
from foundation.core.validation import Dollars, Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.web.api import KEY, Paging, start_once
from foundation.web.requests import actor_of

router = Router(tags=["conversations"])


class DraftIn(Strict):
    message: Text
    conversation: Text | None = None
    project: Text = ""


class MessageIn(DraftIn):
    max_cost_usd: Dollars | None = None


class StartedTurnOut(JobOut):
    conversation: str


@router.post("/employees/{id}/chat/dry-run", response=PreviewOut)
def preview_message(request: HttpRequest, id: str, body: DraftIn) -> PreviewOut:
    conversation = services.open_conversation(id, body.conversation, actor := actor_of(request), body.project)
    return shapes.preview_out(services.preview(conversation, body.message, actor))


@router.post("/employees/{id}/chat", response={202: StartedTurnOut})
def send_message(
    request: HttpRequest, id: str, body: MessageIn, key: str | None = KEY
) -> Status[StartedTurnOut]:
    """Send a message, which spends money.

    Without `conversation` it starts one. The message may be `/compress`. Cancel the job to stop.
    """

    def start() -> StartedTurnOut:
        conversation = services.open_conversation(id, body.conversation, actor_of(request), body.project)
        turn = services.send(
            actor=actor_of(request),
            conversation=conversation,
            text=body.message,
            max_cost_usd=body.max_cost_usd,
        )
        return {**job_out(turn.job), "conversation": turn.conversation.ident}

    return start_once(request, key, start)


@router.get("/conversations", response=Listing[ConversationOut])
def list_conversations(
    request: HttpRequest, paging: Query[Paging], employee: str = ""
) -> Listing[ConversationOut]:
    return paging.take(
        services.list_conversations(get_employee(employee) if employee else None, actor=actor_of(request))
    ).listing(shapes.conversation_out)


@router.get("/conversations/{id}", response=StatusOut)
def show_conversation(request: HttpRequest, id: str) -> StatusOut:
    return shapes.status_out(services.get_conversation(id, actor=actor_of(request)), actor_of(request))


@router.get("/conversations/{id}/turns", response=Listing[TurnOut])
def list_turns(request: HttpRequest, id: str, paging: Query[Paging]) -> Listing[TurnOut]:
    return paging.take(services.list_turns(services.get_conversation(id, actor=actor_of(request)))).listing(
        shapes.turn_out
    )


@router.get("/conversations/{id}/compactions/{number}", response=CompactionOut)
def show_compaction(request: HttpRequest, id: str, number: int) -> CompactionOut:
    return shapes.compaction_out(
        services.get_compaction(services.get_conversation(id, actor=actor_of(request)), number)
    )


@router.get("/approvals", response=Listing[ApprovalOut])
def list_approvals(request: HttpRequest, paging: Query[Paging]) -> Listing[ApprovalOut]:
    """The calls to connectors that wait for a person."""
    return paging.take(approvals.list_waiting(actor_of(request))).listing(shapes.approval_out)


@router.post("/approvals/{approval_id}/allow", response=ApprovalOut)
def allow_call(request: HttpRequest, approval_id: int) -> ApprovalOut:
    """Allow a call. It is made, and its turn goes on spending within what was agreed."""
    return shapes.approval_out(approvals.decide(actor=actor_of(request), ident=approval_id, allow=True))


@router.post("/approvals/{approval_id}/deny", response=ApprovalOut)
def deny_call(request: HttpRequest, approval_id: int) -> ApprovalOut:
    return shapes.approval_out(approvals.decide(actor=actor_of(request), ident=approval_id, allow=False))
