"""Starting a distillation, carrying it out, and reading what it dropped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from alembic_client.errors import AlembicError, Conflict
from alembic_client.text import counted, quoted
from distillation import batches
from distillation.claims import collect
from distillation.core.check import FAILURES
from distillation.core.requests import RequestLimits
from distillation.models import Batch, Claim, StandingOrder
from distillation.plan import Plan, PlannedRequest, Planner, call_of, make_plan
from distillation.pool import CallPool
from distillation.shapes import Distilled, Obstacle, PlanOut, RateOut, claim_out, plan_out
from distillation.surveys import note_survey
from distillation.turns import SessionTurns, load_sessions
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from foundation.gateway.calls import RequestRefused
from foundation.gateway.ledger import OverBudget, OverOwnCap, total_charges
from foundation.gateway.models import CallState
from foundation.gateway.offers import Offer
from foundation.gateway.shapes import charges_out
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Later, Lease, NeedsPerson, Unfinished
from foundation.jobs.models import Job
from foundation.jobs.services import create_job
from memory.access import closed_spaces, confine
from memory.models import Session

KIND = "sessions.distill"
MAX_LISTED_CLAIMS = 500
# When so many sessions are refused one after another, the fault is more likely in the model's settings.
MAX_REFUSED_IN_A_ROW = 10


class Distillation(Payload):
    model: str
    write: bool
    retry: bool
    with_skipped: bool = False
    sessions: list[int]
    agreed: dict[str, str | None]
    """The highest cost of each request that was shown, by its digest."""
    limits: RequestLimits
    counted: dict[str, int] = {}
    """What was sent and written before the job last waited for its provider."""
    order: int | None = None
    """The standing order that started it, whose cap stands in the place of `agreed`."""
    terms: str = ""
    sizes: list[int] = []
    """For that order, how many turns each session had."""
    refused_before: list[str] = []
    """The sessions whose refusal that order has already reported."""


class StalePlan(Conflict):
    def __init__(self, fresh: PlanOut) -> None:
        super().__init__(
            "The requests or their price have changed since that dry run, so nothing was sent. Look again."
        )
        self.fresh = fresh

    def details(self) -> dict[str, object]:
        return {"dry_run": self.fresh}


def offer_of(parts: Sequence[PlannedRequest]) -> Offer:
    """Return the offer of a plan's first request.

    The budget need hold no more, since a job stops cleanly when it runs out.
    """
    return Offer("distil", batches.ACCOUNT, parts[0].request if parts else None)


def start_distillation(
    *,
    actor: Actor,
    transcripts: Iterable[SessionTurns],
    model: str,
    digest: str | None,
    sessions: Iterable[Session] = (),
    write: bool = True,
    retry: bool = False,
    with_skipped: bool = False,
    inline: bool = False,
) -> Job:
    """Plan a distillation and make its job.

    `digest` is that of the dry run that was agreed to. A worker reads `sessions` again for itself.
    """
    actor.require(Role.MEMBER, "distil")
    plan = make_plan(transcripts, model, retry=retry, with_skipped=with_skipped)
    return start_plan(actor=actor, plan=plan, digest=digest, sessions=sessions, write=write, inline=inline)


def start_plan(
    *,
    actor: Actor,
    plan: Plan,
    digest: str | None,
    sessions: Iterable[Session],
    write: bool = True,
    inline: bool = False,
) -> Job:
    """Make the job for a plan that was made just now."""
    actor.require(Role.MEMBER, "distil")
    planner = plan.planner
    if digest not in (None, planner.digest):
        raise StalePlan(plan_out(planner, plan.parts, plan.later))
    offer_of(plan.parts).check(actor)
    chosen = list(sessions)
    params = Distillation(
        model=planner.model,
        write=write,
        retry=planner.retry,
        with_skipped=planner.with_skipped,
        sessions=[session.pk for session in chosen],
        agreed=plan.prices,
        limits=planner.limits,
    )
    title = f"Distil {counted(planner.sessions, 'session')} with {planner.model}"
    with transaction.atomic():
        job = create_job(actor=actor, kind=KIND, title=title, params=params, inline=inline)
        confine(job, (session.space for session in chosen))
    return job


def perform(
    lease: Lease, asked: Distillation, transcripts: Iterable[SessionTurns] | None = None
) -> Distilled:
    """Carry out a distillation. A command gives `transcripts` for sessions that aren't stored."""
    lease.job.actor.require(Role.MEMBER, "distil")
    if transcripts is None:
        sessions = Session.objects.visible_to(lease.job.actor).in_bulk(asked.sessions)
        transcripts = load_sessions(
            (sessions[pk] for pk in asked.sessions if pk in sessions), lease.job.actor
        )
    return _Run(lease, asked).through(transcripts)


class _Run:
    def __init__(self, lease: Lease, asked: Distillation) -> None:
        self.lease, self.asked = lease, asked
        self.order = StandingOrder.objects.filter(pk=asked.order).first() if asked.order else None
        self.planner = Planner(
            asked.model, asked.retry, lease.job.pk, asked.limits, bool(self.order), asked.with_skipped
        )
        self.obstacle: AlembicError | Later | None = None
        self.counts: Counter[str] = Counter(asked.counted)
        self.batches: dict[int, Batch] = {}
        self.listed: list[Claim] = []
        self.sending: dict[Future[bool], PlannedRequest] = {}
        self.unsettled: list[SessionTurns] = []
        self.tried_alone: set[str] = set()
        self.refused: dict[str, RequestRefused] = {}
        self.refused_in_a_row: set[str] = set()

    def through(self, transcripts: Iterable[SessionTurns]) -> Distilled:
        with CallPool(self.lease) as pool:
            for transcript in transcripts:
                confine(self.lease.job, [transcript.space])
                for part in self.planner.plan([transcript]):
                    self._send(part, pool)
                self.unsettled.append(transcript)
                self._settle(pool)
                if isinstance(self.obstacle, Later) or (self.obstacle and self.order):
                    break
            while self.sending:
                pool.wait_for_any(self.sending)
                self._settle(pool)
        if isinstance(self.obstacle, Later):
            self.asked.counted = {name: self.counts[name] for name in ("sent", "new", "evidence")}
            self.lease.renew(params=self.asked.model_dump())
            raise self.obstacle
        if self.obstacle:
            raise Unfinished(self.obstacle, self._advise(), self._report())
        if news := [session for session in self.refused if session not in self.asked.refused_before]:
            raise Unfinished(self.refused[news[0]], _describe_left_out(news), self._report())
        return self._report()

    def _advise(self) -> str:
        """Say how to go on after an obstacle. A standing order goes on by itself."""
        if self.order:
            return ""
        when = "once the call is resolved" if isinstance(self.obstacle, NeedsPerson) else "to go on"
        kept = "The replies that came before it are kept. " if self.counts["sent"] else ""
        return f"{kept}Run it again {when}."

    def _is_agreed(self, part: PlannedRequest) -> bool:
        if self.order:
            return True
        agreed = self.asked.agreed.get(part.digest)
        return agreed is not None and (part.max_cost_usd or 0) <= Decimal(agreed)

    def _send(self, part: PlannedRequest, pool: CallPool) -> None:
        """Send a request if it was agreed to. A session may have grown since its dry run."""
        is_agreed = self._is_agreed(part)
        if self.obstacle is None and is_agreed:
            pool.wait_for_room()
            self._settle(pool)
        if self.order and StandingOrder.objects.get(pk=self.order.pk).terms != self.asked.terms:
            self.obstacle = self.obstacle or Conflict("Its standing order was changed.")
        if self.obstacle or not is_agreed:
            self.counts["remaining"] += 1
            return
        total, account = len(self.asked.agreed), self.order.account if self.order else batches.ACCOUNT
        number = f"Request {self.counts['sent'] + len(self.sending) + 1:,}"
        if total:
            number += f" of {total:,}"
        self.lease.report(self.counts["sent"], total, number)
        self.sending[pool.start(lambda lease: batches.pay_for(part, self.planner, lease, account))] = part

    def _settle(self, pool: CallPool) -> None:
        """Count the calls that have ended, and collect the sessions that wait for none."""
        while ended := next((one for one in self.sending if one.done()), None):
            part = self.sending.pop(ended)
            try:
                self.counts["sent" if ended.result() else "remaining"] += 1
                self.refused_in_a_row.clear()
            except RequestRefused as refusal:
                self._note_refusal(part.session, refusal)
            except (AlembicError, Later) as error:
                # The others' reservations may have been in its way, so it gets one more try, alone.
                if isinstance(error, OverBudget) and part.digest not in self.tried_alone:
                    self.tried_alone.add(part.digest)
                    pool.most = 1
                    self._send(part, pool)
                    continue
                self.counts["remaining"] += 1
                if not isinstance(self.obstacle, NeedsPerson):
                    self.obstacle = error
        busy = {(part.space, part.session) for part in self.sending.values()}
        for transcript in [one for one in self.unsettled if (one.space, one.session) not in busy]:
            self.unsettled.remove(transcript)
            self._collect(transcript)

    def _note_refusal(self, session: str, refusal: RequestRefused) -> None:
        """Note that a session's request was refused, which is no obstacle to the other sessions."""
        self.counts["remaining"] += 1
        self.refused[session] = refusal
        if session not in self.asked.refused_before:
            self.refused_in_a_row.add(session)
        if len(self.refused_in_a_row) >= MAX_REFUSED_IN_A_ROW and not self.obstacle:
            self.obstacle = Conflict(f"{MAX_REFUSED_IN_A_ROW} sessions in a row were refused. {refusal}")

    def _collect(self, transcript: SessionTurns) -> None:
        model = None if self.order else self.planner.model
        collected = collect(transcript, model, self.lease.job.actor, write=self.asked.write)
        self.counts += collected.written
        if self.asked.write:
            note_survey(transcript, self.lease.job.actor)
        unseen = [claim for claim in collected.claims if claim.batch_id not in self.batches]
        self.counts.update("dropped" if claim.reason else "kept" for claim in unseen)
        self.listed += unseen[: MAX_LISTED_CLAIMS - len(self.listed)]
        self.batches |= {batch.pk: batch for batch in collected.batches}

    def _report(self) -> Distilled:
        failures = [
            {"session": batch.session, "reason": reason}
            for batch in self.batches.values()
            if (reason := _failure(batch, self.lease.job))
        ]
        failures += [{"session": session, "reason": str(error)} for session, error in self.refused.items()]
        obstacle = None
        if self.obstacle:
            obstacle = Obstacle.CAP if isinstance(self.obstacle, OverOwnCap) else Obstacle.OTHER
        return {
            "model": self.planner.model,
            "written": self.asked.write,
            "kept": self.counts["kept"],
            "dropped": self.counts["dropped"],
            "new": self.counts["new"],
            "evidence": self.counts["evidence"],
            **charges_out(total_charges(self.lease.job.calls.all())),
            "sent": self.counts["sent"],
            "remaining": self.counts["remaining"],
            "outcomes": dict(Counter(batch.outcome for batch in self.batches.values() if batch.outcome)),
            "failures": failures,
            "refused": {session: error.call_id for session, error in self.refused.items()},
            "obstacle": obstacle,
            "claims": [claim.pk for claim in self.listed],
        }


def _describe_left_out(sessions: Sequence[str]) -> str:
    names = ", ".join(map(quoted, sessions[:3]))
    if len(sessions) > 3:
        names += f" and {len(sessions) - 3:,} more"
    return f"It left out {counted(len(sessions), 'session')}, {names}, and went on with the rest."


def _failure(batch: Batch, job: Job) -> str:
    if batch.outcome:
        return FAILURES.get(batch.outcome, "")
    if (call := call_of(batch)) is None or call.state == CallState.SETTLED:
        return ""  # Another job has had its reply since.
    is_under_way = call.state == CallState.RESERVED and call.job_id != job.pk
    state = "was under way in another job" if is_under_way else "may have been billed"
    return f"Call {call.pk} {state}, so it is not sent again."


def _list_claims(actor: Actor) -> QuerySet[Claim]:
    return Claim.objects.visible_to(actor).select_related("batch").order_by("id")


def with_claims(result: dict[str, Any], actor: Actor) -> dict[str, Any]:
    """Fill in a result's claims. A job stores only their keys, so that an erasure has one place to reach."""
    claims = _list_claims(actor).filter(pk__in=result["claims"])
    return result | {"claims": [claim_out(claim) for claim in claims]}


def list_dropped(model: str = "", *, actor: Actor) -> QuerySet[Claim]:
    dropped = _list_claims(actor).exclude(reason="").order_by("-id")
    return dropped.filter(batch__model=model) if model else dropped


def drop_rates(actor: Actor) -> list[RateOut]:
    rows = (
        Batch.objects.exclude(Q(outcome="") | Q(model=""))
        .exclude(space__in=any_of(closed_spaces(actor)))
        .annotate(is_submitted=~Q(submitter=""))
        .values("model", "is_submitted")
        .order_by("model")
    )
    counts = rows.annotate(
        replies=Count("id", distinct=True),
        unusable=Count("id", distinct=True, filter=Q(outcome__in=list(FAILURES))),
        kept=Count("claims", filter=Q(claims__reason="")),
        total=Count("claims"),
    )
    return [
        {
            "model": row["model"],
            "submitted": row["is_submitted"],
            "replies": row["replies"],
            "unusable": row["unusable"],
            "kept": row["kept"],
            "dropped": row["total"] - row["kept"],
            "drop_rate": round(1 - row["kept"] / row["total"], 4) if row["total"] else None,
        }
        for row in counts
    ]
