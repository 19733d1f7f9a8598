from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict

from foundation.core.money import format_optional_usd
from sessions.distill.planning import Part, Planner
from sessions.models import Claim


class PlanOut(TypedDict):
    model: str
    count: int
    paid_before: int
    max_cost_usd: str | None
    digest: str
    requests: list[dict[str, Any]]


class Distilled(TypedDict):
    model: str
    written: bool
    kept: int
    dropped: int
    new: int
    evidence: int
    cost_usd: str
    sent: int
    remaining: int
    outcomes: dict[str, int]
    failures: list[dict[str, str]]
    claims: list[int]


class ClaimOut(TypedDict):
    kind: str
    text: str
    quote: str
    session: str
    model: str
    reason: str | None
    detail: str | None


class RateOut(TypedDict):
    model: str
    replies: int
    unusable: int
    kept: int
    dropped: int
    drop_rate: float | None


def plan_out(planner: Planner, parts: Sequence[Part]) -> PlanOut:
    return {
        "model": planner.model,
        "count": planner.count,
        "paid_before": planner.paid_before,
        "max_cost_usd": format_optional_usd(planner.max_cost_usd),
        "digest": planner.digest,
        "requests": [part.request for part in parts],
    }


def claim_out(claim: Claim) -> ClaimOut:
    return {
        "kind": claim.kind,
        "text": claim.text,
        "quote": claim.quote,
        "session": claim.batch.session,
        "model": claim.batch.model,
        "reason": claim.reason or None,
        "detail": claim.detail or None,
    }
