from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, fail, note, table
from alembic_site.cli.chat import report_turn
from alembic_site.cli.options import Group, Limit
from employees.schedules import services
from employees.schedules.shapes import FiringOut, firing_out, schedule_out
from foundation.accounts.actors import COMMAND_LINE
from foundation.gateway.shapes import describe_charges
from foundation.jobs.models import JobState
from foundation.jobs.results import read_result
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job

commands = Group("List, pause and run employees' schedules. A worker fires them.")
Number = Annotated[int, typer.Argument(metavar="SCHEDULE")]


@commands.command("list")
def list_(as_json: Json = False) -> None:
    """List schedules, with their next time."""
    found = [schedule_out(schedule) for schedule in services.list_schedules()]
    rows = [
        (
            s["id"],
            s["employee"],
            "online" if s["online"] else "dry run",
            s["runs_as"],
            next(iter(s["next"]), "paused"),
            s["paused"] or f"{s['words']} ({s['timezone']})",
        )
        for s in found
    ]
    emit(as_json, found, table(("Id", "Employee", "Mode", "Runs as", "Next", "When"), rows, "No schedules."))


@commands.command()
def runs(schedule: Number, limit: Limit = 20, as_json: Json = False) -> None:
    """List a schedule's past runs, newest first."""
    past = [
        firing_out(one)
        for one in services.list_firings(COMMAND_LINE).filter(schedule=services.get_schedule(schedule))[
            : limit or None
        ]
    ]
    rows = [(one["due_at"][:16], one["state"], describe_charges(one), _remark(one)) for one in past]
    emit(as_json, past, table(("Due (UTC)", "State", "Cost", "Error"), rows, "It has not run yet."))


def _remark(firing: FiringOut) -> str:
    if firing["waiting"]:
        return f"It waits for `alembic approval allow {firing['waiting']}`, or `deny`."
    return firing["error"] or ""


@commands.command()
def run(
    schedule: Number,
    online: Annotated[bool, typer.Option("--online", help="Pay for it, if the schedule is online.")] = False,
    as_json: Json = False,
) -> None:
    """Run a schedule now."""
    job = services.run_now(actor=COMMAND_LINE, schedule_id=schedule, may_spend=online, inline=True)
    carry_out(job.pk)
    job = get_job(job.pk, COMMAND_LINE)
    if hasattr(job, "chat_turn"):
        report_turn(job.pk, as_json, (read_result(job) or {}).get("response", ""))
    else:
        result = read_result(job) or fail(job.error)
        emit(as_json, result, result.get("response", "It ran as a dry run, so nothing was sent."))
    if online and not (ran := job.firing.schedule).online:
        note(f"To pay for it, give this schedule `online: true` in the file of {ran.employee.slug}.")
    if hasattr(job, "passed_on") and (sent := job.passed_on.job).state != JobState.DONE:
        note(f"It has not been delivered. {sent.error or sent.note}")


@commands.command()
def pause(schedule: Number, as_json: Json = False) -> None:
    """Stop a schedule from firing."""
    emit(
        as_json,
        schedule_out(services.set_paused(actor=COMMAND_LINE, schedule_id=schedule, paused=True)),
        "Paused.",
    )


@commands.command()
def resume(schedule: Number, as_json: Json = False) -> None:
    """Let it fire again, from its next time."""
    resumed = schedule_out(services.set_paused(actor=COMMAND_LINE, schedule_id=schedule, paused=False))
    emit(as_json, resumed, f"Resumed. It runs as {resumed['runs_as']}.")


@commands.command()
def take(schedule: Number, as_json: Json = False) -> None:
    """Let it run in the command line's name, which reads every space that its employee binds."""
    taken = schedule_out(services.take_over(actor=COMMAND_LINE, schedule_id=schedule))
    emit(as_json, taken, "It now runs in the command line's name, and reads every space that it binds.")
