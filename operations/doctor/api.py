from django.http import HttpRequest
from ninja import Router, Status
from typing_extensions import TypedDict

from alembic_client.checks import Check
from foundation.accounts.models import Role
from foundation.core.money import format_usd
from foundation.core.validation import Dollars, Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.web.api import KEY, start_once
from foundation.web.requests import actor_of
from operations.doctor import trial
from operations.doctor.checks import run_checks

router = Router(tags=["operations"])


class ChecksOut(TypedDict):
    checks: list[Check]


class TrialPriceOut(TypedDict):
    model: str
    likely_cost_usd: str
    max_cost_usd: str


class TrialIn(Strict):
    model: Text | None = None


class AgreedTrialIn(TrialIn):
    max_cost_usd: Dollars | None = None


@router.get("/doctor", response=ChecksOut)
def show_checks(request: HttpRequest) -> ChecksOut:
    return {"checks": run_checks(actor=actor_of(request))}


@router.post("/doctor/trials/dry-run", response=TrialPriceOut)
def price_trial(request: HttpRequest, body: TrialIn) -> TrialPriceOut:
    actor_of(request).require(Role.ADMIN, "try a provider")
    _, likely, highest = trial.price_trial(model := trial.choose_model(body.model))
    return {"model": model, "likely_cost_usd": format_usd(likely), "max_cost_usd": format_usd(highest)}


@router.post("/doctor/trials", response={202: JobOut})
def start_trial(request: HttpRequest, body: AgreedTrialIn, key: str | None = KEY) -> Status[JobOut]:
    """Start a trial of a provider, which spends a few cents. The job's result has the checks."""

    def start() -> JobOut:
        return job_out(
            trial.start_trial(
                actor=actor_of(request), model=trial.choose_model(body.model), max_cost_usd=body.max_cost_usd
            )
        )

    return start_once(request, key, start)
