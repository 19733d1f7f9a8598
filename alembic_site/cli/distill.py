"""`alembic distill`: with a coding agent's own model, or unattended."""

from typing import Annotated

import typer

from alembic_client.cli import distill
from alembic_client.cli.options import Agent, Json
from alembic_client.cli.output import emit
from alembic_site.cli.options import Group
from distillation import orders
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import show_usd
from foundation.core.validation import validate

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
        f"While a worker runs, {order.model} distils each session of {space} that has been quiet for half an hour. "
        f"That has cost {show_usd(shown['spent_usd'])} of {show_usd(order.monthly_usd)} this month."
    )
    if order.note:
        text += f"\nIt has stopped. {order.note}"
    for refusal in shown["refused"]:
        text += f"\nIt has left out the session {refusal['session']}. {refusal['reason']}"
    return emit(as_json, shown, text if order.is_on else f"The standing order of {space} is off.")
