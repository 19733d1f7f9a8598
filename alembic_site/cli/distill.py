"""`alembic distill`: with a coding agent's own model, or unattended."""

import json
from typing import Annotated

import typer

from alembic_client.cli import distill
from alembic_client.cli.options import Agent, Json, Model, Online, Project
from alembic_client.cli.output import emit, fail
from alembic_client.text import counted
from alembic_site.cli.options import Group
from alembic_site.cli.projects import name_question
from distillation import orders
from distillation.cues import services as cues
from distillation.plan import choose_model
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling, show_usd
from foundation.core.validation import validate
from foundation.gateway.shapes import describe_charges
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job

commands = Group("Distil with your own coding agent, or under a standing order.")
commands.add_typer(distill.commands)


@commands.command()
def auto(
    space: Agent,
    model: Annotated[str | None, typer.Option(help="The distilling model.")] = None,
    monthly_usd: Annotated[
        str | None, typer.Option(metavar="N", help="The most to spend in a month.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="End the order.")] = False,
    as_json: Json = False,
) -> None:
    """Agree that a worker distils the space's quiet sessions, and pays for that. With no terms, show the order."""
    if (model is None) != (monthly_usd is None) or (off and model):
        raise typer.BadParameter("Give both --model and --monthly-usd, or --off.")
    if model or off:
        terms = validate(orders.Terms, {"model": model, "monthly_usd": monthly_usd}) if model else None
        order = orders.set_order(actor=COMMAND_LINE, space=space, terms=terms)
    elif found := [one for one in orders.list_orders(COMMAND_LINE) if one.space == space]:
        order = found[0]
    else:
        return emit(as_json, {"agent": space, "on": False}, f"{space} has no standing order.")
    shown = orders.order_out(order)
    text = (
        f"While a worker runs, {order.model} distils each session of {space} that has been quiet for half an hour, "
        "and writes cues for its records that have none. "
        f"That has cost {show_usd(shown['spent_usd'])} of {show_usd(order.monthly_usd)} this month."
    )
    if order.note:
        text += f"\nIt has stopped. {order.note}"
    for refusal in shown["refused"]:
        text += f"\nIt has left out the session {refusal['session']}. {refusal['reason']}"
    return emit(as_json, shown, text if order.is_on else f"The standing order of {space} is off.")


@commands.command("cues")
def write_cues(
    space: Agent = "",
    project: Project = "",
    model: Model = None,
    online: Online = False,
    as_json: Json = False,
) -> None:
    """Show the requests for the cues of records that have none, and their cost. With --online, store the answers."""
    plan = cues.make_plan(COMMAND_LINE, choose_model(model), space, name_question(project))
    later = f" That leaves {counted(plan.later, 'record')} for another run." if plan.later else ""
    if not online:
        shown = plan.out()
        cost = describe_ceiling(shown["max_cost_usd"], shown["likely_cost_usd"])
        summary = (
            f"Cues for {counted(shown['records'], 'record')} would take {counted(shown['count'], 'request')} "
            f"to {plan.model}, for {cost}.{later} Add --online to send them."
        )
        bodies = [json.dumps(one, indent=2, ensure_ascii=False) for one in shown["requests"]]
        return emit(as_json, shown, "\n".join([*bodies, summary]))
    job = cues.start_plan(actor=COMMAND_LINE, plan=plan, digest=None, inline=True)
    carry_out(job.pk)
    job = get_job(job.pk, COMMAND_LINE)
    if result := job.result:
        summary = (
            f"Stored cues for {counted(result['cued'], 'record')}, for {describe_charges(result)}.{later} "
            "`alembic review held` lists those that wait to be turned on."
        )
        emit(as_json, result, "\n".join([*result["failures"], summary]))
    return fail(job.error) if job.error else None
