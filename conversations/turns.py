"""Carrying out one turn. Each step is stored before the next, so a second attempt goes on from there."""

import logging
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from conversations import compaction
from conversations.builder import episode_prefix
from conversations.core.context import Block, keep_blocks, result_block, text_block
from conversations.models import Message, Reason, Turn
from conversations.services import MAX_STEPS, compress_topic, require_scrubbed
from conversations.shapes import turn_out
from conversations.state import State
from conversations.tools import registry
from employees.dryrun import account_of
from employees.services import require_active
from employees.tools.registry import call_tool
from employees.writeback import write_back
from foundation.accounts.models import Role
from foundation.core.errors import AlembicError, Conflict
from foundation.core.money import show_usd
from foundation.gateway import calls, ledger, messages
from foundation.gateway.prices import require_tariff
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.running import Lease, NeedsPerson, NotYet, run_job
from foundation.jobs.services import recover_jobs, wake_job
from memory.core.lineage import Background
from memory.core.records import Store
from memory.core.terms import content_terms

logger = logging.getLogger(__name__)
Listener = Callable[[str], None]


def carry_out(job_id: int, on_text: Listener | None = None) -> None:
    turn = Turn.objects.get(job=job_id)
    run_job(job_id, lambda lease: _work(turn.pk, lease, on_text))
    # The next in line, which is this job again if the one before it ended while it was stepping back.
    following = _open_jobs(turn).first()
    if following and following.state == JobState.QUEUED and not following.inline:
        wake_job(following)


def _open_jobs(turn: Turn) -> QuerySet[Job]:
    return Job.objects.filter(state__in=OPEN_STATES, chat_turn__conversation=turn.conversation_id).order_by(
        "chat_turn"
    )


def _work(turn_id: int, lease: Lease, on_text: Listener | None) -> dict[str, object]:
    turn = Turn.objects.get(pk=turn_id)
    if lease.job.inline and _open_jobs(turn).filter(chat_turn__lt=turn_id).exists():
        logger.warning("Waiting for an earlier message of this conversation.")
    while earlier := _open_jobs(turn).filter(chat_turn__lt=turn_id).first():
        if not lease.job.inline:
            raise NotYet  # The earlier turn wakes this one when it ends.
        recover_jobs()
        if earlier.state == JobState.QUEUED and not earlier.inline:
            carry_out(earlier.pk)  # No worker may be running.
        lease.sleep(0.1, "Waiting for an earlier message.")
    _Attempt(Turn.objects.select_related("conversation__employee").get(pk=turn_id), lease, on_text).run()
    return {**turn_out(Turn.objects.get(pk=turn_id)), "state": "done"}


class _Attempt:
    def __init__(self, turn: Turn, lease: Lease, on_text: Listener | None) -> None:
        self.turn, self.lease, self.on_text = turn, lease, on_text
        self.conversation, self.employee = turn.conversation, turn.conversation.employee

    def run(self) -> None:
        self.lease.job.actor.require(Role.MEMBER, "chat online")
        require_active(self.employee)
        require_scrubbed(self.conversation)
        if (latest := self.conversation.messages.last()) and latest.turn_id > self.turn.pk:
            raise Conflict(
                "The conversation has gone on since this message. Send it again if it still matters."
            )
        if (topic := compress_topic(self.turn.text)) is not None:
            self._compact(Reason.ASKED, topic)
            return
        try:
            self._converse()
        except AlembicError as error:
            if not isinstance(error, NeedsPerson) and self.turn.messages.count() == 1:
                self.turn.messages.update(is_left_out=True)
            raise
        if Store.EPISODIC in self.employee.definition.memory.stores:
            reply = "\n\n".join(
                filter(None, (one.text for one in self.turn.messages.filter(role="assistant")))
            )
            ident = f"{episode_prefix(self.conversation)}{self.turn.pk}"
            self.turn.episode = write_back(
                employee=self.employee.slug,
                ident=ident,
                goal=self.turn.text,
                reply=reply,
                ending=self.turn.ending,
                background=self._background(),
            )
            self.turn.save(update_fields=["episode"])

    def _background(self) -> Background:
        """Messages may restate any record that the chat has seen. Its last write-back stands for the earlier ones."""
        segments, messages = self.conversation.segments.all(), self.conversation.messages.all()
        seen: set[int | None] = set()
        if last := self.conversation.turns.filter(pk__lt=self.turn.pk, episode__isnull=False).last():
            segments, messages = segments.filter(turn__gt=last), messages.filter(turn__gt=last)
            seen.add(last.episode_id)
        seen.update(segments.values_list("records", flat=True), messages.values_list("records", flat=True))
        typed = self.conversation.turns.order_by("-id").values_list("text", flat=True)[:100]
        return Background(set(filter(None, seen)), list(typed))

    def _converse(self) -> None:
        if not self.turn.messages.exists():
            if self._state().is_full(self.turn.text):
                try:
                    self._compact(Reason.FULL)
                except AlembicError as error:
                    compaction.note_failure(self.conversation, error)
            if self._state().holds_withdrawn:
                self._compact(Reason.WITHDRAWN)
            self._append("user", [text_block(self.turn.text)])
        while True:
            own = list(self.turn.messages.all())
            step = sum(message.role == "assistant" for message in own)
            if asked := [block for block in own[-1].blocks if block["type"] == "tool_use"]:
                self._call_tools(asked, allowed=step < MAX_STEPS)
            elif own[-1].role == "assistant" or step >= MAX_STEPS:
                self.turn.save(update_fields=["stop_reason"])
                return
            else:
                self._step(step)

    def _step(self, step: int) -> None:
        state = self._state()
        last = {"tool_choice": {"type": "none"}} if step == MAX_STEPS - 1 else {}
        try:
            reply, _ = self._ask(f"step-{step}", state.request() | last, "chat")
        except calls.TooLong as refusal:
            if step or not state.may_compact or self.turn.compactions.filter(reason=Reason.TOO_LONG).exists():
                raise
            try:
                self._compact(Reason.TOO_LONG)
            except AlembicError as error:
                compaction.note_failure(self.conversation, error)
                raise Conflict(f"{refusal} Compacting failed too: {error}") from None
            return
        self.lease.output = ""
        self.turn.stop_reason = str(reply["stop_reason"])[:60]
        with transaction.atomic():
            message = self._append("assistant", keep_blocks(reply["content"], self.turn.stop_reason))
            if self.turn.stop_reason != "tool_use":  # That one counts only if the turn ends on it.
                self.turn.save(update_fields=["stop_reason"])
            if usage := messages.reported_usage(reply):
                compaction.note_size(state, usage.context_tokens, message.number)

    def _call_tools(self, asked: list[Block], *, allowed: bool) -> None:
        tools = registry(self.conversation) if allowed else {}
        actor, background = self.lease.job.actor, self._background()
        results = [
            call_tool(
                tools,
                one["name"],
                one["input"],
                employee=self.employee.slug,
                actor=actor,
                background=background,
            )
            for one in asked
        ]
        texts = [
            result.text if allowed else "Not run: this turn has reached its limit of steps."
            for result in results
        ]
        blocks = [
            result_block(one["id"], text, result.is_error)
            for one, text, result in zip(asked, texts, results, strict=True)
        ]
        with transaction.atomic():
            self._append("tool", blocks).records.set(record for result in results for record in result.shown)

    def _compact(self, reason: Reason, topic: str = "") -> None:
        self.lease.renew(note="Compacting.")
        ask = partial(self._ask, purpose="compaction")
        compaction.compact(self._state(), reason, turn=self.turn, lease=self.lease, ask=ask, topic=topic)
        self.lease.renew(note="")

    def _ask(self, step: str, request: dict[str, Any], purpose: str) -> tuple[messages.Message, Decimal]:
        def hear(text: str) -> None:
            self.lease.show(text if purpose == "chat" else "")
            if self.on_text and purpose == "chat":
                self.on_text(text)

        highest, paid = require_tariff(request["model"]).highest_cost(request), self.lease.job.calls
        ceiling = self.turn.max_cost_usd
        if ceiling is not None and ledger.total_charged(paid.exclude(step=step)) + highest > ceiling:
            raise Conflict(
                f"The next step could take this turn past the {show_usd(ceiling)} agreed. Send a message to go on."
            )
        account = account_of(self.employee, purpose)
        reply = calls.make_call(
            lease=self.lease, step=step, request=request, account=account, agreed_usd=highest, on_text=hear
        )
        return reply, ledger.total_charged(paid.filter(step=step))

    def _state(self) -> State:
        return State.load(self.conversation)

    def _append(self, role: str, blocks: list[Block]) -> Message:
        with transaction.atomic():
            self.lease.renew(output="")  # Raises if the turn was stopped, since the next may have begun.
            last = self.conversation.messages.aggregate(last=Max("number"))["last"] or 0
            message = Message(
                conversation=self.conversation, turn=self.turn, number=last + 1, role=role, blocks=blocks
            )
            message.terms = f" {' '.join(sorted(content_terms(message.text)))} "
            message.save()
            self.conversation.updated_at = timezone.now()
            self.conversation.save(update_fields=["updated_at"])
        return message
