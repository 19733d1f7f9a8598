"""Paying a model for cues: the dry run, and the job."""

import hashlib
import json
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Sum
from pydantic import BaseModel
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError, Conflict
from alembic_client.names import ERASED
from alembic_client.text import counted
from distillation.batches import ACCOUNT
from distillation.core.check import FAILURES, ReplyOutcome
from distillation.core.requests import build_cue_request
from distillation.cues import requests
from distillation.models import CueRequest, StandingOrder
from distillation.shapes import Obstacle
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import format_optional_usd
from foundation.db import exclusive, save_changes
from foundation.gateway import calls
from foundation.gateway.facts import find_facts
from foundation.gateway.ledger import OverOwnCap, erase_replies, total_charges
from foundation.gateway.messages import Request
from foundation.gateway.offers import Offer
from foundation.gateway.prices import find_tariff
from foundation.gateway.provider import encode
from foundation.gateway.shapes import ChargesOut, charges_out
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Lease, Unfinished
from foundation.jobs.models import Job
from foundation.jobs.services import create_job
from memory.access import confine

KIND = "cues.write"
REQUESTS_IN_A_JOB = 50


class CuePart(BaseModel):
    space: str
    records: list[int]
    max_cost_usd: str | None


class CueWriting(Payload):
    model: str
    parts: list[CuePart]
    order: int | None = None
    terms: str = ""


class CuePlanOut(TypedDict):
    model: str
    records: int
    later: int
    """How many more records wait, for another run."""
    count: int
    likely_cost_usd: str | None
    max_cost_usd: str | None
    digest: str
    requests: list[dict[str, Any]]


class CuesWritten(ChargesOut):
    model: str
    sent: int
    cued: int
    """How many records got cues."""
    failures: list[str]
    obstacle: Obstacle | None


@dataclass(frozen=True)
class CuePlan:
    model: str
    parts: list[CuePart]
    requests: list[Request]
    later: int

    @property
    def offer(self) -> Offer:
        return Offer("distil", ACCOUNT, self.requests[0] if self.requests else None)

    def out(self) -> CuePlanOut:
        tariff, facts = find_tariff(self.model), find_facts(self.model)
        likely = highest = None
        if tariff:
            likely = sum((tariff.likely_cost(one, facts) for one in self.requests), Decimal(0))
            highest = sum((tariff.highest_cost(one) for one in self.requests), Decimal(0))
        bodies = [encode(one) for one in self.requests]
        shown = json.dumps([self.model, bodies, [part.model_dump() for part in self.parts]], sort_keys=True)
        return {
            "model": self.model,
            "records": sum(len(part.records) for part in self.parts),
            "later": self.later,
            "count": len(self.parts),
            "likely_cost_usd": format_optional_usd(likely),
            "max_cost_usd": format_optional_usd(highest),
            "digest": hashlib.sha256(shown.encode()).hexdigest(),
            "requests": bodies,
        }


def make_plan(
    actor: Actor, model: str, space: str = "", project: str = "", *, is_order: bool = False
) -> CuePlan:
    """Plan the requests for the records that wait. A standing order never pays for the same record twice."""
    packed = requests.pack(requests.list_free(actor, space, project, failed_with=model if is_order else ""))
    tariff, parts, built = find_tariff(model), [], []
    for its_space, keys in packed[:REQUESTS_IN_A_JOB]:
        built.append(request := _build(requests.write_listing(actor, its_space, keys), model))
        cost = format_optional_usd(tariff.highest_cost(request) if tariff else None)
        parts.append(CuePart(space=its_space, records=keys, max_cost_usd=cost))
    return CuePlan(model, parts, built, sum(len(keys) for _, keys in packed[REQUESTS_IN_A_JOB:]))


def _build(listing: str, model: str) -> Request:
    request = build_cue_request(listing, model)
    fitted = find_facts(model).fit_chore(request)
    return replace(request, max_tokens=fitted.max_tokens, effort=fitted.effort)


def start_plan(*, actor: Actor, plan: CuePlan, digest: str | None, inline: bool = False) -> Job:
    """Make the job for a plan that was made just now. `digest` is that of the dry run that was agreed to."""
    actor.require(Role.MEMBER, "distil")
    if digest not in (None, plan.out()["digest"]):
        raise Conflict(
            "The records or their price have changed since that dry run, so nothing was sent. Look again."
        )
    plan.offer.check(actor)
    return queue_plan(actor, plan, inline=inline)


def queue_plan(
    actor: Actor, plan: CuePlan, order: StandingOrder | None = None, *, inline: bool = False
) -> Job:
    params = CueWriting(model=plan.model, parts=plan.parts)
    if order:
        params.order, params.terms = order.pk, order.terms
    records = counted(sum(len(part.records) for part in plan.parts), "record")
    with transaction.atomic():
        title = f"Write cues for {records} with {plan.model}"
        job = create_job(actor=actor, kind=KIND, title=title, params=params, inline=inline)
        confine(job, (part.space for part in plan.parts))
    return job


def perform(lease: Lease, asked: CueWriting) -> CuesWritten:
    lease.job.actor.require(Role.MEMBER, "distil")
    try:
        for number in range(len(asked.parts)):
            lease.report(number, len(asked.parts), f"Request {number + 1:,} of {len(asked.parts):,}")
            _send(lease, asked, number)
    except AlembicError as error:
        obstacle = Obstacle.CAP if isinstance(error, OverOwnCap) else Obstacle.OTHER
        advice = "" if asked.order else "The records that got no answer still wait."
        raise Unfinished(error, advice, _report(lease.job, asked, obstacle)) from None
    return _report(lease.job, asked, None)


def _send(lease: Lease, asked: CueWriting, number: int) -> None:
    actor, part = lease.job.actor, asked.parts[number]
    order = StandingOrder.objects.filter(pk=asked.order).first() if asked.order else None
    if order and order.terms != asked.terms:
        raise Conflict("Its standing order was changed.")
    request = _take(lease.job, asked, number)
    if request.outcome:
        return
    if listing := requests.write_listing(actor, part.space, request.records):
        try:
            reply = calls.make_call(
                lease=lease,
                step=request.step,
                request=_build(listing, asked.model),
                account=order.account if order else ACCOUNT,
                agreed_usd=None if order else Decimal(part.max_cost_usd or 0),
                on_text=lambda text: lease.show(""),
                is_attended=False,
            )
            outcome = requests.take_reply(request, actor, reply.text, reply.stop_reason)
        except calls.RequestRefused:
            outcome = ReplyOutcome.REFUSED
    else:
        outcome = ReplyOutcome.NOTHING
    with transaction.atomic():  # A reply of no use may repeat the records too.
        erase_replies(requests.list_calls(request), ERASED)
        save_changes(request, outcome=outcome)


def _take(job: Job, asked: CueWriting, number: int) -> CueRequest:
    """Take those of a part's records that nobody else has taken since the dry run."""
    part = asked.parts[number]
    with exclusive("distillation"):
        if earlier := CueRequest.objects.filter(job=job, number=number).first():
            return earlier
        free = requests.list_free(job.actor, part.space).filter(pk__in=part.records)
        keys = list(free.values_list("pk", flat=True))
        return CueRequest.objects.create(
            job=job, number=number, model=asked.model, space=part.space, records=keys
        )


def _report(job: Job, asked: CueWriting, obstacle: Obstacle | None) -> CuesWritten:
    own = CueRequest.objects.filter(job=job).exclude(outcome="").exclude(records=[])
    return {
        "model": asked.model,
        "sent": own.count(),
        "cued": own.aggregate(cued=Sum("cued"))["cued"] or 0,
        "failures": [FAILURES[one.outcome] for one in own if one.outcome in FAILURES],
        "obstacle": obstacle,
        **charges_out(total_charges(job.calls.all())),
    }
