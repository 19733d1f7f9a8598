from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from typing_extensions import TypedDict

from alembic_client.text import counted
from distillation.models import Claim
from distillation.plan import PlannedRequest, Planner
from foundation.core.money import format_optional_usd, format_usd
from foundation.gateway.shapes import ChargesOut


class PlanOut(TypedDict):
    model: str
    count: int
    paid_before: int
    unusable: int
    unresolved: int
    under_way: int
    skipped: int
    likely_cost_usd: str | None
    max_cost_usd: str | None
    digest: str
    requests: list[dict[str, Any]]
    next: str | None


class Obstacle(StrEnum):
    CAP = "cap"
    OTHER = "other"


class Distilled(ChargesOut):
    model: str
    written: bool
    kept: int
    dropped: int
    new: int
    evidence: int
    sent: int
    remaining: int
    outcomes: dict[str, int]
    failures: list[dict[str, str]]
    refused: dict[str, int | None]
    """The sessions that the provider turned away, each with the call that has its reason."""
    obstacle: Obstacle | None
    """What kept the job from reaching its last session."""
    claims: list[int]


class ClaimOut(TypedDict):
    id: int
    agent: str
    others: list[str]
    """Of a dropped claim, its reason, alternatives or steps."""
    passages: list[str]
    """The source's own words: the quotes that were found, and for a dropped claim the nearest to the others."""
    kind: str
    text: str
    quote: str
    session: str
    model: str
    reason: str | None
    detail: str | None


class RateOut(TypedDict):
    model: str
    submitted: bool
    """Coding agents handed these in, so the model's name is their word."""
    replies: int
    unusable: int
    kept: int
    dropped: int
    drop_rate: float | None


def plan_out(planner: Planner, parts: Sequence[PlannedRequest], later: int | None = None) -> PlanOut:
    return {
        "model": planner.model,
        "count": planner.count,
        "paid_before": planner.paid_before,
        "unusable": planner.earlier["unusable"],
        "unresolved": planner.earlier["unresolved"],
        "under_way": planner.earlier["under_way"],
        "skipped": planner.skipped,
        "likely_cost_usd": None if planner.max_cost_usd is None else format_usd(planner.likely_cost_usd),
        "max_cost_usd": format_optional_usd(planner.max_cost_usd),
        "digest": planner.digest,
        "requests": [part.body for part in parts],
        "next": None if later is None else str(later),
    }


def describe_earlier(plan: PlanOut) -> list[str]:
    """Say why some turns are not in a plan's requests."""
    reasons = (
        (plan["paid_before"] - plan["unusable"], "won't be paid for again."),
        (plan["unusable"], "gave no usable reply. To send those turns again, ask to pay again."),
        (
            plan["unresolved"],
            "failed, but may have been billed. Those turns wait until an admin resolves the calls.",
        ),
        (plan["under_way"], "had not ended yet, in another job."),
    )
    lines = [f"{counted(count, 'earlier request')} {reason}" for count, reason in reasons if count]
    if plan["skipped"]:
        lines.append(
            f"It skips {counted(plan['skipped'], 'session')} with only errands or the distilling itself. "
            "To distil such a session anyway, choose it yourself."
        )
    return lines


def claim_out(claim: Claim) -> ClaimOut:
    return {
        "id": claim.pk,
        "agent": claim.batch.space,
        "others": claim.data.get("others", []),
        "passages": [place["quote"] for place in claim.places],
        "kind": claim.kind,
        "text": claim.text,
        "quote": claim.quote,
        "session": claim.batch.session,
        "model": claim.batch.model,
        "reason": claim.reason or None,
        "detail": claim.detail or None,
    }
