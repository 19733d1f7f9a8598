from typing import Any

from django.db.models import Max
from typing_extensions import TypedDict

from alembic_client.times import format_time
from conversations.builder import compare, find_drift
from conversations.models import Conversation, Permit, PermitState, Segment, Turn
from conversations.services import Preview, add_up
from conversations.state import State
from foundation.accounts.actors import Actor
from foundation.core.money import format_optional_usd, format_usd
from foundation.gateway import ledger
from foundation.gateway.messages import ToolCall, ToolOutput
from foundation.gateway.shapes import ChargesOut, UsageOut, charges_out, usage_out
from memory.core.narration import is_narration
from memory.queries import is_outdated


class ConversationOut(TypedDict):
    conversation: str
    employee: str
    title: str
    project: str | None
    started_at: str
    updated_at: str


class DriftOut(TypedDict):
    prompt: list[str]
    tools: list[str]


class StatusOut(ConversationOut, ChargesOut):
    context_tokens: int
    compact_at_tokens: int
    cache_share: float | None
    compactions: int
    warning: str | None
    drift: DriftOut | None
    write_backs_outdated: bool


class PreviewOut(TypedDict):
    conversation: str | None
    response: None
    compacted: bool
    request: dict[str, Any] | None
    compaction_first: str | None
    context_tokens: int
    tool_tokens: dict[str, int]
    tools_left_out: dict[str, str]
    """The reason for each, by its name."""
    too_large: str | None
    likely_cost_usd: str | None
    max_cost_usd: str | None


class ToolCallOut(TypedDict):
    name: str
    input: Any
    result: str | None
    is_error: bool
    decided_by: str | None
    """Who allowed or denied it, if it had to wait."""
    denied: bool
    outcome: str | None
    """Of a connector's call with no result: `used` if it was begun, `ended` or `failed` if it came back."""


class TurnOut(ChargesOut):
    conversation: str
    turn: int
    job: int
    author: str
    at: str
    state: str
    error: str | None
    message: str
    response: str
    report: str
    """The response without the sentences that only announce a tool call."""
    warning: str | None
    tools: list[ToolCallOut]
    compacted: bool
    drifted: bool
    compactions: list[int]
    usage: list[UsageOut]
    recorded: bool
    waiting: int | None
    """The id of the first call that waits for a person."""


class ApprovalOut(TypedDict):
    id: int
    tool: str
    arguments: Any
    reason: str
    state: str
    employee: str
    conversation: str
    job: int
    expires_at: str


class CompactionOut(TypedDict):
    number: int
    at: str
    reason: str
    topic: str
    covered: list[int] | None
    summary: str
    tokens_before: int
    tokens_after: int
    cost_usd: str
    drifted: bool
    notes: list[str]
    difference: DriftOut


def conversation_out(conversation: Conversation) -> ConversationOut:
    return {
        "conversation": conversation.ident,
        "employee": conversation.employee.slug,
        "title": conversation.title,
        "project": conversation.project or None,
        "started_at": format_time(conversation.started_at),
        "updated_at": format_time(conversation.updated_at),
    }


def status_out(conversation: Conversation, actor: Actor) -> StatusOut:
    state, totals, drift = (
        State.load(conversation, actor),
        add_up(conversation),
        find_drift(conversation, actor),
    )
    last = conversation.turns.aggregate(last=Max("episode"))["last"]
    return {
        **conversation_out(conversation),
        "context_tokens": state.tokens,
        "compact_at_tokens": state.sizes.trigger,
        **charges_out(ledger.Charges(totals.cost_usd, totals.reserved_usd, totals.estimated_usd)),
        "cache_share": totals.cache_share,
        "compactions": state.segment.number,
        "warning": None if state.may_compact else conversation.warning or None,
        "drift": {"prompt": drift.prompt, "tools": drift.tools} if drift else None,
        "write_backs_outdated": bool(last) and is_outdated(last, actor),
    }


def preview_out(shown: Preview) -> PreviewOut:
    conversation = shown.state.conversation
    return {
        "conversation": conversation.ident if conversation.pk else None,
        "response": None,
        "compacted": False,
        "request": shown.request,
        "compaction_first": shown.compaction.value if shown.compaction else None,
        "context_tokens": shown.state.tokens,
        "tool_tokens": shown.state.tool_tokens,
        "tools_left_out": shown.state.tools_left_out,
        "too_large": shown.state.facts.find_excess(shown.smallest_request) or None,
        "likely_cost_usd": format_optional_usd(shown.likely_cost_usd),
        "max_cost_usd": format_optional_usd(shown.max_cost_usd),
    }


def steps_of(turn: Turn) -> list[tuple[str, list[ToolCallOut]]]:
    """List a turn's steps: what the employee said, and the receipts of the tools that it called."""
    messages = list(turn.messages.all())
    steps, permits = [], {(one.message_id, one.position): one for one in turn.permits.all()}
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        results = {
            one.call_id: one
            for one in (following.content if following else ())
            if isinstance(one, ToolOutput)
        }
        receipts = [
            _receipt_out(call, results.get(call.id), permits.get((message.pk, position)))
            for position, call in enumerate(one for one in message.content if isinstance(one, ToolCall))
        ]
        steps += [(message.text, receipts)] if message.role == "assistant" else []
    return steps


def _receipt_out(call: ToolCall, result: ToolOutput | None, permit: Permit | None) -> ToolCallOut:
    was_made = permit and permit.state in (PermitState.USED, PermitState.ENDED, PermitState.FAILED)
    return {
        "name": call.name,
        "input": call.input,
        "result": result.text if result else None,
        "is_error": bool(result and result.is_error),
        "decided_by": (permit and permit.decided_by) or None,
        "denied": bool(permit and permit.state == PermitState.DENIED),
        "outcome": permit.state if permit and was_made and not result else None,
    }


def turn_out(turn: Turn) -> TurnOut:
    steps, compactions = steps_of(turn), list(turn.compactions.all())
    calls = sorted(turn.job.calls.all(), key=lambda call: call.pk)
    return {
        "conversation": turn.conversation.ident,
        "turn": turn.pk,
        "job": turn.job_id,
        "author": turn.job.actor.name,
        "at": format_time(turn.job.created_at),
        "state": turn.job.state,
        "error": turn.job.error or None,
        "message": turn.text,
        "response": "\n\n".join(text for text, _ in steps if text),
        "report": "\n\n".join(text for text, calls in steps if text and not (calls and is_narration(text))),
        "warning": turn.ending or None,
        "tools": [receipt for _, receipts in steps for receipt in receipts],
        "compacted": bool(compactions),
        "drifted": any(segment.drifted for segment in compactions),
        "compactions": [segment.number for segment in compactions],
        "usage": [usage_out(call) for call in calls if call.input_tokens is not None],
        **charges_out(ledger.add_up(calls)),
        "recorded": turn.episode_id is not None,
        "waiting": next((permit.pk for permit in turn.waiting), None),
    }


def approval_out(permit: Permit) -> ApprovalOut:
    return {
        "id": permit.pk,
        "tool": permit.call.name,
        "arguments": permit.call.input,
        "reason": permit.reason,
        "state": permit.state,
        "employee": permit.turn.conversation.employee.slug,
        "conversation": permit.turn.conversation.ident,
        "job": permit.turn.job_id,
        "expires_at": format_time(permit.expires_at),
    }


def compaction_out(segment: Segment) -> CompactionOut:
    previous = segment.previous or segment
    difference, is_summarised = compare(previous, segment), segment.first_message > previous.first_message
    return {
        "number": segment.number,
        "at": format_time(segment.created_at),
        "reason": segment.reason,
        "topic": segment.topic,
        "covered": [max(previous.first_message, 1), segment.first_message - 1] if is_summarised else None,
        "summary": segment.summary,
        "tokens_before": segment.tokens_before,
        "tokens_after": segment.tokens_after,
        "cost_usd": format_usd(segment.cost_usd),
        "drifted": segment.drifted,
        "notes": segment.notes,
        "difference": {"prompt": difference.prompt, "tools": difference.tools},
    }
