"""Finding conversations, previewing the next request, and sending a message."""

import re
import uuid
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, Sum

from alembic_client.errors import Conflict, Invalid, NotFound
from alembic_client.masking import mask
from alembic_client.projects import check_project
from alembic_client.text import clean, quoted, shorten
from conversations import compaction
from conversations.approvals import list_waiting
from conversations.builder import save_segment
from conversations.models import Conversation, Message, Reason, Segment, Turn, has_exposure
from conversations.state import State
from employees.core.steps import CEILING_FACTOR, MAX_STEPS
from employees.dryrun import account_of, check_goal
from employees.models import Employee
from employees.services import get_employee
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.db import exclusive
from foundation.gateway.ledger import total_charges
from foundation.gateway.messages import Request, TextBlock
from foundation.gateway.models import Call
from foundation.gateway.offers import Offer
from foundation.gateway.prices import find_tariff
from foundation.gateway.provider import encode
from foundation.gateway.stored import dump_blocks
from foundation.jobs.idempotency import start_job_once
from foundation.jobs.models import OPEN_STATES, Job
from foundation.jobs.services import create_job, get_job
from memory.erasure.tombstones import list_being_erased
from memory.models import Record
from memory.projects.placements import is_same_project
from memory.provenance.exposures import list_exposures

KIND = "conversations.turn"
CHAT_ONLINE = "chat online"


@dataclass(frozen=True)
class Preview:
    state: State
    text: str
    request: dict[str, Any] | None
    """The next one to be sent, which is the summary's if a paid compaction comes first."""
    compaction: Reason | None
    max_cost_usd: Decimal | None
    """Of that request."""
    ceiling_usd: Decimal | None
    """What the dashboard lets the whole turn cost."""
    first_request: Request | None = None
    """`request`, before it was encoded."""
    likely_cost_usd: Decimal | None = None

    @property
    def smallest_request(self) -> Request:
        """The request without the earlier messages, which a compaction can shorten."""
        return replace(self.state, messages=[]).request(self.text)


@dataclass(frozen=True)
class Totals:
    cost_usd: Decimal
    cache_share: float | None
    reserved_usd: Decimal = Decimal(0)
    estimated_usd: Decimal = Decimal(0)


def compress_topic(text: str) -> str | None:
    """Return the topic of a `/compress`, or None for an ordinary message."""
    command = re.fullmatch(r"/compress(?:\s+(.*))?", text, re.DOTALL | re.IGNORECASE)
    return (command[1] or "") if command else None


def list_conversations(employee: Employee | None = None, *, actor: Actor) -> QuerySet[Conversation]:
    conversations = (
        Conversation.objects.visible_to(actor).select_related("employee").order_by("-updated_at", "-id")
    )
    return conversations.filter(employee=employee) if employee else conversations


def get_conversation(ident: str, employee: Employee | None = None, *, actor: Actor) -> Conversation:
    conversation = list_conversations(employee, actor=actor).filter(ident=clean(ident)).first()
    if conversation is None:
        whose = f" with {employee.slug}" if employee else ""
        raise NotFound(
            f"There is no conversation {quoted(ident)}{whose}. `alembic conversation list` names them."
        )
    return conversation


def list_that_saw(records: QuerySet[Record], actor: Actor) -> QuerySet[Conversation]:
    """List the chats that had these records in a prompt or a tool's result, or as a write-back of their own."""
    wrote = Q(
        pk__in=Turn.objects.visible_to(actor)
        .filter(episode__in=records.order_by().values("pk"))
        .values("conversation")
    )
    return list_conversations(actor=actor).filter(has_exposure(list_exposures(records)) | wrote)


def require_scrubbed(conversation: Conversation) -> None:
    """Refuse a chat that an erasure has yet to go through, since a turn could send the erased text."""
    if (
        conversation.pk
        and list_that_saw(list_being_erased(), COMMAND_LINE).filter(pk=conversation.pk).exists()
    ):
        raise Conflict(
            "Text that this chat saw is being erased. Send your message again once that job has ended."
        )


def require_no_call_waiting(conversation: Conversation) -> None:
    if conversation.pk and (
        permit := list_waiting(COMMAND_LINE).filter(turn__conversation=conversation).first()
    ):
        raise Conflict(
            f"A call waits for a person, as approval {permit.pk}. Allow or deny it first, or stop its turn."
        )


def new_conversation(employee: Employee, project: str = "", zone: str = "UTC") -> Conversation:
    """Return a conversation that stays unsaved until its first message is sent."""
    return Conversation(
        ident=uuid.uuid4().hex[:12], employee=employee, project=project and check_project(project), zone=zone
    )


def open_conversation(slug: str, ident: str | None, actor: Actor, project: str = "") -> Conversation:
    """Return this employee's conversation of that id, or a new one."""
    employee = get_employee(slug)
    conversation = (
        get_conversation(ident, employee, actor=actor) if ident else new_conversation(employee, project)
    )
    if project and not is_same_project(project, conversation.project):
        raise Conflict(
            "A chat keeps the project that it began in. Leave the project out, or start a new chat."
        )
    return conversation


def list_turns(conversation: Conversation) -> QuerySet[Turn]:
    """List a conversation's turns, newest first, archived or not."""
    return conversation.turns.with_steps().order_by("-id")


def get_compaction(conversation: Conversation, number: int) -> Segment:
    segment = conversation.segments.filter(number=number, previous__isnull=False).first()
    if segment is None:
        raise NotFound(f"This conversation has no compaction {number}.")
    return segment


def add_up(conversation: Conversation) -> Totals:
    made = Call.objects.filter(job__chat_turn__conversation=conversation)
    sums = made.aggregate(
        read=Sum("cache_read_input_tokens"),
        written=Sum("cache_creation_input_tokens"),
        plain=Sum("input_tokens"),
    )
    whole = sum(count or 0 for count in sums.values())
    return Totals(**vars(total_charges(made)), cache_share=(sums["read"] or 0) / whole if whole else None)


def preview(conversation: Conversation, text: str, actor: Actor) -> Preview:
    conversation.employee.require_active()
    text, state = check_goal(text, "message"), State.load(conversation, actor)
    topic = compress_topic(text)
    if topic is not None and conversation.pk is None:
        raise Invalid(
            "There is nothing to compress yet. Resume a conversation, or send a message.", field="message"
        )
    reason = Reason.ASKED if topic is not None else Reason.FULL if state.is_full(text) else None
    reason = reason or (Reason.TOO_LONG if state.overflows(text) else None)
    reason = reason or (Reason.WITHDRAWN if state.holds_withdrawn else None)
    summary = compaction.plan(state, reason, topic or "").request if reason else None
    turn = None if topic is not None else (state.rebuilt() if reason else state).request(text)
    body = encode(first_request) if (first_request := summary or turn) else None
    if (tariff := find_tariff(state.model)) is None:
        return Preview(state, text, body, reason, None, None, first_request)

    def price(request: Request | None) -> Decimal:
        return tariff.highest_cost(request) if request else Decimal(0)

    summary_usd = price(summary)
    turn_usd = grown_turn_usd = price(turn)
    # Turns that are still under way will have grown the context by the time this one runs.
    if grown := _after_open_turns(state):
        grown_turn_usd = price(turn and grown.request(text))
        if topic is not None or grown.is_full(text):
            summary_usd = price(compaction.build_request(grown, grown.entries, topic or ""))
    likely = sum((tariff.likely_cost(one, state.facts) for one in (summary, turn) if one), Decimal(0))
    first = summary_usd if summary or topic is not None else turn_usd
    return Preview(
        state, text, body, reason, first, summary_usd + grown_turn_usd * CEILING_FACTOR, first_request, likely
    )


def _after_open_turns(state: State) -> State | None:
    """Return the state after the open turns, or None if there are none.

    Each has a reply of the greatest length, so it serves for a price and nothing else.
    """
    conversation = state.conversation
    ahead = list(conversation.turns.filter(job__state__in=OPEN_STATES)) if conversation.pk else []
    if not ahead:
        return None
    longest = "x" * 4 * conversation.employee.definition.limits.max_output_tokens
    number = (
        max(state.segment.first_message, conversation.anchor_message, *(one.number for one in state.messages))
        + 1
    )
    expected = [
        Message(turn=turn, number=number, role=role, blocks=dump_blocks([TextBlock(text)]))
        for turn in ahead
        for role, text in (("user", turn.text), ("assistant", longest))
    ]
    return replace(state, messages=state.messages + expected)


def check_online(actor: Actor, shown: Preview) -> None:
    account = account_of(shown.state.conversation.employee)
    Offer(CHAT_ONLINE, account, shown.first_request, shown.smallest_request).check(actor)
    require_scrubbed(shown.state.conversation)
    require_no_call_waiting(shown.state.conversation)


def send(
    *,
    actor: Actor,
    conversation: Conversation,
    text: str,
    max_cost_usd: Decimal | None = None,
    key: uuid.UUID | None = None,
    inline: bool = False,
) -> Turn:
    """Queue a turn behind the conversation's others. `max_cost_usd` caps all of its steps together."""
    actor.require(Role.MEMBER, CHAT_ONLINE)
    shown = preview(conversation, text, actor)

    def start() -> Job:
        check_online(actor, shown)
        if max_cost_usd is not None and (shown.max_cost_usd or 0) > max_cost_usd:
            raise Conflict(
                "With this message the price is above the one agreed, so nothing was sent. Look again."
            )
        title = f"Chat with {conversation.employee.slug}"
        job = create_job(actor=actor, kind=KIND, title=title, params={}, inline=inline)
        add_turn(shown, job, max_cost_usd)
        return job

    with exclusive(f"conversation:{conversation.ident}"):
        return get_job(start_job_once(KIND, key, start), actor).chat_turn


@transaction.atomic
def add_turn(shown: Preview, job: Job, max_cost_usd: Decimal | None, max_steps: int = MAX_STEPS) -> None:
    if (conversation := shown.state.conversation).pk is None:
        conversation.title = shorten(mask(shown.text)[0], 100)
        conversation.save()
        save_segment(shown.state.segment)
    conversation.turns.create(job=job, text=shown.text, max_cost_usd=max_cost_usd, max_steps=max_steps)
