from typing import Annotated

import typer

from alembic_client.cli.options import Json, read_input
from alembic_client.cli.output import emit, note, table
from alembic_client.errors import Invalid
from alembic_site.cli.options import Group, Limit, prepare
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import show_usd
from foundation.core.validation import validate
from foundation.gateway import catalogue, ledger, price_list
from foundation.gateway.models import Call
from foundation.gateway.prices import PriceIn, doubt_name, list_prices, remove_price, set_price
from foundation.gateway.shapes import call_out, price_out
from foundation.gateway.spend import summarise_spend
from operations.budgets.services import BudgetChange, change_budget, list_budgets
from operations.sweeper import recover

commands = Group("Show a month's spending against the budget.")
prices = Group("Set the prices of models.")
models = Group("List the models to choose from, and set their limits.")

PerMillion = typer.Option(metavar="USD", help="Dollars per million tokens.")


@commands.callback(invoke_without_command=True, no_args_is_help=False)
def show(
    context: typer.Context,
    month: Annotated[str | None, typer.Option(help="Such as 2026-03. Default: this month.")] = None,
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand:
        return
    prepare()
    recover()
    spend = summarise_spend(month)
    totals = (
        f"{spend['month']}: {show_usd(spend['spent_usd'])} spent and "
        f"{show_usd(spend['reserved_usd'], ceiling=True)} reserved "
        f"of {show_usd(spend['budget_usd'])}. {show_usd(spend['remaining_usd'])} is left."
    )
    if spend["estimated_usd"] != "0":
        totals += f" Of what is spent, {show_usd(spend['estimated_usd'])} is estimated."
    parts = {"Employee": spend["by_employee"], "Purpose": spend["by_purpose"], "Day": spend["by_day"]}
    tables = [
        table(
            (heading, "Calls", "Cost"),
            [(one["name"] or "-", one["calls"], show_usd(one["cost_usd"])) for one in shares],
        )
        for heading, shares in parts.items()
    ]
    waiting = [
        (call["id"], show_usd(call["reserved_usd"], ceiling=True), call["request_id"] or "-", call["note"])
        for call in spend["unresolved"]
    ]
    tables.append(
        table(
            ("Call", "Reserved", "Request id", "May have been billed: see `alembic spend resolve`"), waiting
        )
    )
    emit(as_json, spend, "\n\n".join(filter(None, [totals, *tables])))


@commands.command()
def calls(limit: Limit = 20, as_json: Json = False) -> None:
    """List the ledger's rows, newest first."""
    recover()
    found = ledger.list_calls()[: limit or None]
    rows = [
        (
            c.pk,
            f"{c.created_at:%Y-%m-%d %H:%M}",
            _describe_state(c),
            f"{show_usd(c.charged_usd, ceiling=True)} reserved"
            if c.cost_usd is None
            else show_usd(c.cost_usd),
            c.purpose,
            c.employee or "-",
            c.model,
        )
        for c in found
    ]
    text = table(("Call", "When", "State", "Charged", "Purpose", "Employee", "Model"), rows, "No calls.")
    emit(as_json, [call_out(call) for call in found], text)


@commands.command()
def resolve(
    call: int,
    billed: Annotated[bool, typer.Option("--billed/--not-billed", help="What the provider's console says.")],
    usd: Annotated[
        str | None,
        typer.Option(metavar="N", help="The true amount. For a settled call, it adds a correction."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Settle a call that may have been billed, or correct what one is charged."""
    recover()
    given = validate(ledger.ResolutionIn, {"billed": billed, "usd": usd})
    entry = ledger.resolve_call(actor=COMMAND_LINE, call_id=call, **dict(given))
    estimate = ", as an estimate. Correct it with --usd" if entry.is_estimate else ""
    charged = f"Call {call} is charged {show_usd(entry.charged_usd)}{estimate}."
    emit(
        as_json, call_out(entry), f"Call {entry.corrects_id}: {entry.note}" if entry.corrects_id else charged
    )


@prices.command("set")
def set_(
    model: str,
    input: Annotated[str, PerMillion],
    output: Annotated[str, PerMillion],
    cache_read: Annotated[str | None, PerMillion] = None,
    cache_write: Annotated[str | None, PerMillion] = None,
    as_json: Json = False,
) -> None:
    """Set a price. Use 0 for a local model."""
    given = {
        "model": model,
        "input": input,
        "output": output,
        "cache_read": cache_read,
        "cache_write": cache_write,
    }
    price = set_price(actor=COMMAND_LINE, price=validate(PriceIn, given))
    doubt = doubt_name(price.model)
    emit(as_json, {**price_out(price), "warning": doubt}, f"Set the price of {price.model}.")
    if doubt:
        note(f"Warning: {doubt}")


@prices.command("list")
def list_(as_json: Json = False) -> None:
    """List the prices that admins have set."""
    found = [price_out(price) for price in list_prices()]
    headings = ("Model", "Input", "Output", "Cache read", "Cache write", "Set by")
    emit(
        as_json,
        found,
        table(headings, [list(one.values()) for one in found], "No prices are set. List prices apply."),
    )


@prices.command()
def remove(model: str, as_json: Json = False) -> None:
    """Go back to the list price, if there is one."""
    remove_price(actor=COMMAND_LINE, model=model)
    emit(as_json, {"model": model}, f"Removed the price of {model}.")


@prices.command()
def update(
    file: Annotated[str, typer.Argument(help="A JSON file in the form of genai-prices.")] = "",
    online: Annotated[bool, typer.Option("--online", help="Fetch the newest list, which is free.")] = False,
    as_json: Json = False,
) -> None:
    """Update the list prices, from a file or from the makers of genai-prices."""
    if online == bool(file):
        raise Invalid("Give either a file or --online.")
    data = None if online else read_input(file, price_list.MAX_BYTES)
    updated = price_list.update_list(actor=COMMAND_LINE, data=data)
    emit(as_json, updated, price_list.describe_update(updated))


@models.command("set")
def set_model(
    model: str,
    window: Annotated[int | None, typer.Option(metavar="TOKENS", help="As the server runs it.")] = None,
    max_output: Annotated[int | None, typer.Option(metavar="TOKENS", help="Its longest reply.")] = None,
    efforts: Annotated[
        str | None, typer.Option(help="Such as low,high, or none if it doesn't think.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set a model's limits. Any that is left out goes back to what the lists say."""
    given = {
        "model": model,
        "window": window,
        "max_output": max_output,
        "efforts": catalogue.split_efforts(efforts),
    }
    found = catalogue.set_facts(actor=COMMAND_LINE, facts=validate(catalogue.FactsIn, given))
    emit(as_json, found, f"Set the limits of {found['name']}.")


@models.command("list")
def list_models(
    online: Annotated[
        bool, typer.Option("--online", help="First ask each provider for its list, which is free.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List models, with their windows and their prices per million tokens."""
    for problem in catalogue.refresh_models(actor=COMMAND_LINE) if online else ():
        note(problem)
    found = [catalogue.model_out(name) for name in catalogue.list_models()]
    rows = [
        (
            one["name"],
            one["window"] or "?",
            one["input"] or "no price",
            one["output"] or "no price",
            ",".join(one["efforts"] or "-"),
        )
        for one in found
    ]
    emit(as_json, found, table(("Model", "Window", "Input", "Output", "Efforts"), rows))


@commands.command()
def budget(
    usd: Annotated[str, typer.Argument(metavar="[USD|none]")] = "",
    employee: Annotated[
        str, typer.Option(metavar="ID", help="Its own cap, in place of the overall one.")
    ] = "",
    as_json: Json = False,
) -> None:
    """List the monthly budgets, or set one."""
    if usd:
        given = {"kind": "employee" if employee else "overall", "name": employee}
        change_budget(
            COMMAND_LINE, validate(BudgetChange, given | {"monthly_usd": None if usd == "none" else usd})
        )
    found = list_budgets(COMMAND_LINE)
    rows = [
        (one["kind"], one["name"] or "-", show_usd(one["used_usd"]), one["monthly_usd"] or "-")
        for one in found
    ]
    emit(as_json, found, table(("Budget", "Name", "Used", "Cap"), rows))


def _describe_state(call: Call) -> str:
    if call.corrects_id:
        return f"corrects {call.corrects_id}"
    return "estimate" if call.is_estimate else call.state
