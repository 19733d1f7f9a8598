from typing import Annotated, Any

import typer

from alembic_client.errors import AlembicError, Conflict
from alembic_site.cli.options import Group, Json
from alembic_site.cli.output import emit, fail, note
from alembic_site.config import create_home
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling
from foundation.gateway.shapes import describe_charges
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job
from operations.doctor import trial
from operations.doctor.checks import check, run_checks

commands = Group()


@commands.command()
def doctor(
    online: Annotated[
        bool, typer.Option("--online", help="Also try a real provider, for a few cents.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="The model to try. Default: one that is in use.")] = None,
    as_json: Json = False,
) -> None:
    """Check the installation, and say how to mend what is wrong."""
    from alembic_site import celery  # noqa: F401 (it sets the broker up, and is slow to import)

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
    lines = [f"{'ok' if one['ok'] else 'MEND':<5} {one['name']:<15} {one['detail']}" for one in checks]
    emit(as_json, {**report, "checks": checks}, "\n".join([*lines, "", ending]).strip())
    if failed := [one["name"] for one in checks if not one["ok"]]:
        fail(f"To mend: {', '.join(failed)}. Each check says how.")


def _try(model: str) -> dict[str, Any]:
    offer, likely, highest = trial.price_trial(model)
    offer.check(COMMAND_LINE)
    note(f"Trying {model}, for {describe_ceiling(highest, likely)}.")
    job = trial.start_trial(actor=COMMAND_LINE, model=model, max_cost_usd=highest, inline=True)
    carry_out(job.pk)
    if (job := get_job(job.pk, COMMAND_LINE)).result is None:
        raise Conflict(job.error)
    return dict(job.result)
