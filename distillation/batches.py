"""Getting each batch's reply exactly once, and judging it."""

from collections.abc import Sequence
from datetime import datetime

from alembic_client.names import ERASED
from distillation.core.check import CheckedClaim, ReplyOutcome, judge_reply
from distillation.core.dumps import rebuild_span
from distillation.core.evidence import Found
from distillation.core.spans import SentTurn, Span
from distillation.models import Batch, Claim, SentSpan
from distillation.plan import PlannedRequest, Planner, call_of
from distillation.turns import SessionTurns, is_still_usable
from foundation.db import exclusive
from foundation.gateway import calls
from foundation.gateway.ledger import Account, erase_replies
from foundation.gateway.messages import Reply
from foundation.gateway.models import Call, CallState
from foundation.gateway.prices import Unpriced
from foundation.jobs.lease import Lease
from memory.access import require_writable
from memory.core.honesty import claim_key

ACCOUNT = Account("distillation")


def pay_for(part: PlannedRequest, planner: Planner, lease: Lease, account: Account = ACCOUNT) -> bool:
    """Send one request and check its reply. Return False if it was not sent after all."""
    if part.max_cost_usd is None:
        raise Unpriced(planner.model)
    require_writable(lease.job.actor, part.space)
    if batch := open_batch(part, planner):
        try:
            reply = calls.make_call(
                lease=lease,
                step=batch.step,
                request=part.request,
                account=account,
                agreed_usd=part.max_cost_usd,
                on_text=lambda text: lease.show(""),
                is_attended=False,
            )
        except calls.PromptCut:
            batch.delete()  # The model never read its turns, so they still wait.
            raise
        judge(batch, reply, part.spans, part.project)
    return batch is not None


def open_batch(part: PlannedRequest, planner: Planner, handed_out_at: datetime | None = None) -> Batch | None:
    """Take the part's spans for this job, or None if another job has just done so, or a turn has been withdrawn."""
    wanted = {(span.turn.digest, span.start) for span in part.spans if not span.is_context}
    with exclusive("distillation"):
        if not is_still_usable(part.space, part.session, (span.turn for span in part.spans)):
            return None
        found = planner.find_batches([span.turn for span in part.spans], part.space)
        rivals = [
            batch
            for batch, spans in found.items()
            if any((s.turn, s.start) in wanted for s in spans if not s.is_context)
        ]
        if not all(map(planner.is_void, rivals)):
            return None
        for rival in rivals:  # Without its spans, no erasure would find a reply that was of no use.
            erase_replies(Call.objects.filter(job=rival.job_id, step=rival.step), ERASED)
        SentSpan.objects.filter(batch__in=rivals).delete()
        batch = Batch.objects.create(
            job_id=planner.job_id,
            model=planner.model,
            space=part.space,
            session=part.session,
            handed_out_at=handed_out_at,
        )
        SentSpan.objects.bulk_create(
            SentSpan(batch=batch, turn=s.turn.digest, start=s.start, end=s.end, is_context=s.is_context)
            for s in part.spans
        )
    return batch


def judge(batch: Batch, reply: Reply, spans: Sequence[Span], project: str = "") -> None:
    keep_verdicts(batch, *judge_reply(reply.text, reply.stop_reason, spans, project))


def keep_verdicts(batch: Batch, outcome: ReplyOutcome, verdicts: Sequence[CheckedClaim]) -> None:
    """Store the checked claims of a batch's reply. Only its first reply counts."""
    batch.outcome = outcome
    with exclusive("distillation"):
        waiting = Batch.objects.filter(pk=batch.pk, outcome="")
        if waiting.update(outcome=outcome, model=batch.model, submitter=batch.submitter):
            Claim.objects.bulk_create(
                Claim(
                    batch=batch,
                    kind=verdict.kind,
                    text=verdict.text,
                    key=claim_key(verdict.text),
                    quote=verdict.quote,
                    data=verdict.details | {"quotes": list(map(_place, verdict.found))},
                    turn=verdict.source.span.turn.digest if verdict.source else "",
                    start=verdict.source.start if verdict.source else 0,
                    reason=verdict.reason,
                    detail=verdict.detail,
                )
                for verdict in verdicts
            )
        elif Batch.objects.filter(pk=batch.pk, outcome=ReplyOutcome.ERASED).exists():
            erase_replies(Call.objects.filter(job=batch.job_id, step=batch.step), ERASED)


def _place(found: Found) -> dict[str, object]:
    where = {"position": found.start} if found.action is None else {"action": found.action}
    return {"turn": found.span.turn.digest, "quote": found.text, **where}


def rebuild_spans(spans: Sequence[SentSpan], turns: Sequence[SentTurn]) -> list[Span]:
    """Rebuild a batch's spans, leaving out those whose turns are no longer usable."""
    by_digest = {turn.digest: turn for turn in turns}
    return [
        rebuild_span(by_digest[s.turn], s.start, s.end, s.is_context) for s in spans if s.turn in by_digest
    ]


def recover(batch: Batch, spans: Sequence[SentSpan], transcript: SessionTurns) -> None:
    """Judge a reply that was paid for by a process that died before it could."""
    if (call := call_of(batch)) is None or call.state != CallState.SETTLED:
        return
    if (reply := call.reply) is None:
        batch.outcome = ReplyOutcome.LOST
        batch.save(update_fields=["outcome"])
    else:
        judge(batch, reply, rebuild_spans(spans, transcript.turns), transcript.project)
