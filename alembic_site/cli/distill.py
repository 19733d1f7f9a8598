"""`alembic distill`: with a coding agent's own model, or unattended."""

import shlex
from typing import Annotated, Any

import typer

from alembic_client.files.decoding import decode
from alembic_client.text import counted
from alembic_site.cli.options import Agent, Group, Json, Server, read_input
from alembic_site.cli.output import emit
from distillation import handouts, orders
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import show_usd
from foundation.core.validation import validate

commands = Group("Distil with your own coding agent, or under a standing order.")


def _ask(server: str, route: str, **body: str) -> Any:
    from alembic_client.remote import Remote  # The HTTP client is slow to import.

    return Remote(server).call("POST", f"/distillations/{route}", body)


@commands.command("next")
def next_(space: Agent, server: Server = None, as_json: Json = False) -> None:
    """Hand out one request, for a model of your own to answer. It needs no key and costs nothing here."""
    given = (
        _ask(server, "next", agent=space) if server else handouts.hand_out(actor=COMMAND_LINE, space=space)
    )
    if given["id"] is None:
        return emit(as_json, given, f"Nothing is left to distil in {space}.")
    where = shlex.join(["--space", space, *(["--server", server] if server else [])])
    text = (
        f"{given['instructions']}\n\n{given['transcript']}\n\n"
        f"Send the reply on standard input to: alembic distill submit {given['id']} {where} --model YOUR_MODEL\n"
        f"Then ask for the next request. There are {given['left']:,} more."
    )
    return emit(as_json, given, text)


@commands.command()
def submit(
    ident: Annotated[str, typer.Argument(metavar="ID")],
    space: Agent,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The model that replied. It is shown as your word.")
    ],
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Check the reply on standard input, and put the claims that pass up for review."""
    reply = decode(read_input("-", 4 * handouts.MAX_REPLY))
    if server:
        result = _ask(server, "submit", agent=space, id=ident, model=model, reply=reply)
    else:
        result = handouts.submit(actor=COMMAND_LINE, space=space, ident=ident, model=model, reply=reply)
    kept = f"Kept {counted(result['kept'], 'claim')} ({result['new']} new for review) and dropped {result['dropped']}."
    repeat = "That request had its reply already, so this one was not read."
    emit(as_json, result, repeat if result["is_repeat"] else "\n".join([kept, *result["reasons"]]))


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
