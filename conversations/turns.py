"""A chat's turn: waiting for those before it, compacting when it must, and keeping its messages."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from alembic_client.errors import AlembicError, Conflict
from alembic_client.terms import content_terms
from conversations import compaction, permits
from conversations.approvals import go_on_if_decided
from conversations.builder import episode_prefix
from conversations.core.context import digest_request, keep_blocks
from conversations.models import Message, Reason, Turn
from conversations.services import CHAT_ONLINE, compress_topic, require_no_call_waiting, require_scrubbed
from conversations.shapes import turn_out
from conversations.state import State
from conversations.tools import registry
from employees.engine import TurnEngine
from employees.tools.base import Tool
from employees.tools.registry import ToolResult
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of, save_changes
from foundation.gateway.calls import StaleThinking, TooLong
from foundation.gateway.messages import (
    Block,
    Reply,
    Request,
    Stop,
    TextBlock,
    ToolCall,
    ToolOutput,
    text_of,
)
from foundation.gateway.stored import dump_blocks
from foundation.jobs.kinds import Payload, Results
from foundation.jobs.lease import Lease, NeedsPerson, NotYet, Stopped
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.runner import carry_out
from foundation.jobs.services import list_jobs, recover_jobs, wake_job
from memory.core.lineage import Background
from memory.core.records import Store
from memory.models import Erasure, Record
from memory.provenance.exposures import expose

logger = logging.getLogger(__name__)


def fill_results(results: Results) -> Results:
    """Give each job its turn as its result. Whoever has the job may read the turn."""
    turns = Turn.objects.visible_to(COMMAND_LINE).filter(job__in=any_of(results))
    return {turn.job_id: turn_out(turn) for turn in turns.with_steps()}


def wake_next(job_id: int) -> None:
    """Wake a conversation's next job, which is this one if the one before ended while it was stepping back."""
    go_on_if_decided(job_id)
    following = _open_jobs(job_id).first()
    if following is None or following.inline:
        return
    if following.state == JobState.QUEUED and not following.is_put_off:
        wake_job(following)


def _open_jobs(job_id: int) -> QuerySet[Job]:
    """List the open jobs of the conversation that this job's turn is in."""
    same = Q(chat_turn__conversation__turns__job=job_id)
    return list_jobs(COMMAND_LINE).filter(same, state__in=OPEN_STATES).order_by("chat_turn")


def perform(lease: Lease, _: Payload) -> dict[str, object]:
    ahead = _open_jobs(lease.job.pk).filter(chat_turn__lt=lease.job.chat_turn.pk)
    if lease.job.inline and ahead.exists():
        logger.warning("Waiting for an earlier message of this conversation.")
    while earlier := ahead.first():
        if not lease.job.inline:
            raise NotYet  # The earlier turn wakes this one when it ends.
        recover_jobs()
        require_no_call_waiting(lease.job.chat_turn.conversation)
        if earlier.state == JobState.QUEUED and not earlier.inline:
            carry_out(earlier.pk)  # No worker may be running.
        lease.sleep(0.1, "Waiting for an earlier message.")
    _ChatTurn(lease).take()
    return {"turn": lease.job.chat_turn.pk}


class _ChatTurn(TurnEngine):
    action = CHAT_ONLINE

    def __init__(self, lease: Lease) -> None:
        self.turn = lease.job.chat_turn
        self.turn.refresh_from_db()  # It may have waited.
        self.conversation = self.turn.conversation
        self.max_steps, purpose = self.turn.max_steps, "schedule" if hasattr(lease.job, "firing") else "chat"
        super().__init__(
            lease, self.conversation.employee, purpose, self.turn.max_cost_usd, self.conversation.project
        )
        self.actor = self.conversation.with_company(self.actor)

    def take(self) -> None:
        self.check()
        require_scrubbed(self.conversation)
        if (latest := self.conversation.messages.last()) and latest.turn_id > self.turn.pk:
            raise Conflict(
                "The conversation has gone on since this message. Send it again if it still matters."
            )
        if (topic := compress_topic(self.turn.text)) is not None:
            self._compact(Reason.ASKED, topic)
            return
        try:
            if not self.turn.messages.exists():
                self._begin()
            self.converse()
        except AlembicError as error:
            if not isinstance(error, NeedsPerson) and self.turn.messages.count() == 1:
                self.turn.messages.update(is_left_out=True)
            raise
        if Store.EPISODIC in self.employee.definition.memory.stores and self.turn.stop_reason != Stop.REFUSED:
            reply = "\n\n".join(
                filter(None, (one.text for one in self.turn.messages.filter(role="assistant")))
            )
            ident = f"{episode_prefix(self.conversation)}{self.turn.pk}"
            self.turn.episode = self.write_back(ident, self.turn.text, reply, self.turn.ending)
        self.turn.save(update_fields=["stop_reason", "episode"])

    def _begin(self) -> None:
        if self._load().is_full(self.turn.text):
            try:
                self._compact(Reason.FULL)
            except AlembicError as error:
                compaction.note_failure(self.conversation, error)
        if self._load().overflows(self.turn.text):
            self._compact(Reason.TOO_LONG)
        if self._load().holds_withdrawn:
            self._compact(Reason.WITHDRAWN)
        self._append("user", [TextBlock(self.turn.text)])

    def find_place(self) -> tuple[int, list[ToolCall], bool]:
        own = list(self.turn.messages.all())
        asked = [block for block in own[-1].content if isinstance(block, ToolCall)]
        return sum(message.role == "assistant" for message in own), asked, own[-1].role == "assistant"

    def build_request(self) -> Request:
        self.state = self._load()
        request = self.state.request()
        self.bound_to = digest_request(request)
        return request

    def take_step(self, step: int) -> None:
        if (
            step and self.turn.permits.exists() and self._load().holds_withdrawn
        ):  # It may have waited for hours.
            self._compact(Reason.WITHDRAWN)
        try:
            super().take_step(step)
        except StaleThinking:
            if not self.conversation.messages.exclude(bound_to="").update(
                bound_to=""
            ):  # Once, with none at all.
                raise
        except TooLong as refusal:
            if (
                step
                or not self.state.may_compact
                or self.turn.compactions.filter(reason=Reason.TOO_LONG).exists()
            ):
                raise
            try:
                self._compact(Reason.TOO_LONG)
            except AlembicError as error:
                compaction.note_failure(self.conversation, error)
                raise Conflict(f"{refusal} Compacting failed too: {error}") from None

    def keep_reply(self, reply: Reply) -> None:
        self.lease.output, self.turn.stop_reason, self.turn.stop_detail = "", reply.stop_reason, reply.detail
        with transaction.atomic():
            message = self._append("assistant", keep_blocks(reply.blocks), self.bound_to)
            if reply.stop_reason != Stop.TOOL_CALL:  # That one counts only if the turn ends on it.
                self.turn.save(update_fields=["stop_reason", "stop_detail"])
            if reply.stop_reason == Stop.REFUSED:
                self.turn.messages.update(is_left_out=True)
            elif reply.usage:
                compaction.note_size(self.state, reply.usage.context_tokens, message.number)

    def load_tools(self) -> Mapping[str, Tool]:
        return registry(self.conversation)

    def make_calls(
        self, asked: Sequence[ToolCall], tools: Mapping[str, Tool], call: Callable[[ToolCall], ToolResult]
    ) -> list[ToolResult]:
        return permits.make_calls(self.lease, self.turn.messages.latest("number"), asked, tools, call)

    def keep_proposal(self, record: Record) -> None:
        self.turn.proposals.add(record)

    def keep_results(self, asked: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        blocks = [
            ToolOutput(call.id, one.text, one.is_error) for call, one in zip(asked, results, strict=True)
        ]
        with transaction.atomic():
            # A call that was made has had its effect, so its result is kept though someone stopped the turn.
            save_changes(self.conversation, updated_at=timezone.now())
            is_late = self.lease.is_cancelled() and self._may_add_late()
            message = self._add_message("tool", blocks) if is_late else self._append("tool", blocks)
            expose({record.pk for result in results for record in result.shown}, message=message)
        if is_late:
            raise Stopped

    def _may_add_late(self) -> bool:
        """Tell whether no turn and no erasure has come since. An erasure doesn't wait for a stopped turn."""
        return not (
            self.conversation.turns.filter(pk__gt=self.turn.pk).exists()
            or Erasure.objects.filter(at__gte=self.lease.job.created_at).exists()
        )

    def background(self) -> Background:
        """Return what the turn's write-back rests on.

        Messages may restate any record that the chat has seen. Its last write-back stands for the earlier ones.
        """
        last = self.conversation.turns.filter(pk__lt=self.turn.pk, episode__isnull=False).last()
        seen = self.conversation.list_exposures(after=last).values_list("record", flat=True)
        typed = self.conversation.turns.order_by("-id").values_list("text", flat=True)[:100]
        return Background(
            {*seen, *filter(None, [last.episode_id] if last else [])},
            list(typed),
            self.conversation.private_spaces,
        )

    def _compact(self, reason: Reason, topic: str = "") -> None:
        self.lease.renew(note="Compacting.")
        ask = partial(self.ask, aside="compaction")
        compaction.compact(self._load(), reason, turn=self.turn, lease=self.lease, ask=ask, topic=topic)
        self.lease.renew(note="")

    def _load(self) -> State:
        return State.load(self.conversation, self.actor)

    def _append(self, role: str, blocks: Sequence[Block], bound_to: str = "") -> Message:
        with transaction.atomic():
            save_changes(self.conversation, updated_at=timezone.now())
            self.lease.renew(output="")  # Raises if the turn was stopped, since the next may have begun.
            return self._add_message(role, blocks, bound_to)

    def _add_message(self, role: str, blocks: Sequence[Block], bound_to: str = "") -> Message:
        last = self.conversation.messages.aggregate(last=Max("number"))["last"] or 0
        return self.conversation.messages.create(
            turn=self.turn,
            number=last + 1,
            role=role,
            blocks=dump_blocks(blocks),
            terms=f" {' '.join(sorted(content_terms(text_of(blocks))))} ",
            bound_to=bound_to,
        )
