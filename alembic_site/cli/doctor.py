"""What `alembic doctor` checks on a data folder."""

from typing import Any

from alembic_client.checks import Check, check
from alembic_client.cli.output import note
from alembic_client.errors import AlembicError, Conflict
from alembic_site import celery  # noqa: F401 (it sets the broker up)
from alembic_site.config import create_home
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling
from foundation.gateway.shapes import describe_charges
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job
from operations.doctor import trial
from operations.doctor.checks import run_checks


def examine(online: bool, model: str | None) -> tuple[list[Check], dict[str, Any], str]:
    create_home()
    checks = run_checks(actor=COMMAND_LINE)
    report, ending = {}, "Add --online to try a real provider, for a few cents."
    if online and checks[0]["ok"]:
        try:
            report = _try(trial.choose_model(model))
            checks += report["checks"]
            ending = f"The trial cost {describe_charges(report)}."
        except AlembicError as error:
            checks.append(check("provider", str(error), ""))
            ending = ""
    return checks, report, ending


def _try(model: str) -> dict[str, Any]:
    offer, likely, highest = trial.price_trial(model)
    offer.check(COMMAND_LINE)
    note(f"Trying {model}, for {describe_ceiling(highest, likely)}.")
    job = trial.start_trial(actor=COMMAND_LINE, model=model, max_cost_usd=highest, inline=True)
    carry_out(job.pk)
    if (job := get_job(job.pk, COMMAND_LINE)).result is None:
        raise Conflict(job.error)
    return dict(job.result)
