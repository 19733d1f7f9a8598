"""Compaction: summarise what lies before the tail, rebuild the prompt, and commit both or neither."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from alembic_client.errors import Conflict
from conversations.builder import save_segment
from conversations.core import summary
from conversations.core.context import Entry
from conversations.models import Conversation, Reason, Segment, Turn
from conversations.state import State
from foundation.db import save_changes
from foundation.gateway.ledger import total_charged
from foundation.gateway.messages import Reply, Request, describe_ending
from foundation.jobs.lease import Lease

logger = logging.getLogger(__name__)
WAIT = timedelta(seconds=300)
MAX_FUTILE_PASSES = 2
# A summary with its labels is no smaller than this, so less is not worth a call.
MIN_SUMMARISED_TOKENS = 400

Ask = Callable[[str, Request], Reply]
"""Makes a step's paid call."""


@dataclass(frozen=True)
class CompactionPlan:
    covered: list[Entry]
    tail: list[Entry]
    request: Request | None
    """None where there is nothing to summarise, which is free."""


def plan(state: State, reason: Reason, topic: str = "", current_turn: int | None = None) -> CompactionPlan:
    earlier = [entry for entry in state.entries if entry.turn != current_turn]
    if reason == Reason.WITHDRAWN:
        return CompactionPlan([], earlier, None)
    covered, tail = summary.split_tail(earlier, 0 if reason == Reason.TOO_LONG else state.sizes.tail)
    if sum(entry.tokens for entry in covered) < MIN_SUMMARISED_TOKENS:
        return CompactionPlan([], earlier, None)
    # Once the provider has refused a size, our idea of the window is wrong, and that size is all we know.
    room = state.estimated_tokens // 2 if reason == Reason.TOO_LONG else None
    return CompactionPlan(covered, tail, build_request(state, covered, topic, room))


def build_request(state: State, covered: list[Entry], topic: str, room: int | None = None) -> Request:
    request = summary.build_summary_request(
        model=state.model,
        previous=state.segment.summary,
        entries=covered,
        topic=topic,
        sizes=state.sizes,
        max_characters=(state.sizes.window * 3 // 4 if room is None else room) * 3,
    )
    return state.facts.fit_chore(request)


def compact(state: State, reason: Reason, *, turn: Turn, lease: Lease, ask: Ask, topic: str = "") -> Segment:
    """Summarise a chat's older messages, and rebuild its prompt.

    Raise an AlembicError, with nothing changed, if the summary fails or doesn't help.
    """
    if done := turn.compactions.filter(reason=reason).first():  # By an earlier attempt at this job.
        return done
    planned, written, cost = plan(state, reason, topic, turn.pk), "", Decimal(0)
    if planned.request:
        reply = ask(step := f"compact-{reason}", planned.request)
        cost = total_charged(lease.job.calls.filter(step=step))
        written = reply.text.strip()
        ending = describe_ending(reply.stop_reason, "")  # The provider's own words would be one more copy.
        if ending or not written:
            raise Conflict(f"{ending or 'The summary was empty.'} The conversation is as it was.")
    after = state.rebuilt()  # Only now, so that what changed during the call is in it.
    segment = after.segment
    if written:
        _summarise(state, segment, planned, written)
        if after.estimated_tokens >= state.rebuilt().estimated_tokens:
            raise Conflict("The summary was no smaller than what it replaced. The conversation is as it was.")
    if reason == Reason.TOO_LONG:  # The tail always holds the latest turn, whose results may be the cause.
        segment.struck = [message.number for message in state.messages if message.role == "tool"]
        after = replace(after)  # Without the entries that it has cached.
    segment.turn, segment.reason, segment.topic, segment.cost_usd = turn, reason, topic, cost
    segment.tokens_before, segment.tokens_after = state.tokens, after.estimated_tokens
    with transaction.atomic():
        lease.renew()
        save_segment(segment)
        is_on_trial = reason == Reason.FULL or state.conversation.is_on_trial
        save_changes(state.conversation, anchor_tokens=None, is_on_trial=is_on_trial)
        if written and reason == Reason.ASKED:  # Whatever held the automatic ones back, a summary works now.
            save_changes(state.conversation, wait_until=None, warning="")
    if segment.drifted:
        message = "Compaction rebuilt a drifted system prompt (session=%s, %d -> %d chars)"
        logger.warning(message, state.conversation.ident, len(state.segment.system), len(segment.system))
    return segment


def _summarise(state: State, segment: Segment, planned: CompactionPlan, written: str) -> None:
    segment.first_message, segment.summary = planned.tail[0].number, written
    # What the code adds must leave the result well below both the trigger and what it replaces.
    replaced = sum(entry.tokens for entry in planned.covered) + len(state.segment.recap) // 2
    room = min(summary.MAX_OWN_WORDS, state.sizes.trigger // 2, replaced)
    said = state.conversation.messages.filter(
        role="user", is_left_out=False, number__lt=segment.first_message
    )
    segment.own_words = summary.fit_words((message.text for message in said.order_by("-number")[:500]), room)
    segment.identifiers = summary.index_identifiers(planned.covered, segment.identifiers, room // 4)


def note_failure(conversation: Conversation, error: Exception) -> None:
    _pause(conversation, f"An automatic compaction failed. {error}")


def note_size(state: State, reported: int, message_number: int) -> None:
    """Anchor the context's size, and judge the last automatic pass by it."""
    conversation = state.conversation
    changes: dict[str, Any] = {
        "anchor_tokens": reported,
        "anchor_message": message_number,
        "is_on_trial": False,
    }
    if reported < state.sizes.trigger:
        if state.may_compact or conversation.futile_passes:
            changes |= {"futile_passes": 0, "wait_until": None, "warning": ""}
    elif conversation.is_on_trial:
        changes["futile_passes"] = conversation.futile_passes + 1
    save_changes(conversation, **changes)
    if changes.get("futile_passes", 0) >= MAX_FUTILE_PASSES:
        _pause(
            conversation,
            "Two compactions in a row left the context above its trigger. Bind fewer skills, or raise the cap.",
        )


def _pause(conversation: Conversation, why: str) -> None:
    warning = f"{why} The next automatic one waits {WAIT.seconds // 60} minutes; /compress doesn't."
    save_changes(conversation, wait_until=timezone.now() + WAIT, warning=warning)
    logger.warning("Conversation %s: %s", conversation.ident, warning)
