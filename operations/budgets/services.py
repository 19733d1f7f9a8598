from decimal import Decimal
from typing import Literal

from django.db.models import Sum
from typing_extensions import TypedDict

from alembic_client.errors import Conflict, NotFound
from alembic_client.text import quoted
from distillation import orders
from employees.dryrun import account_of
from employees.services import get_employee, list_employees, save_employee
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import exact, format_optional_usd, format_usd
from foundation.core.validation import Dollars, Strict, Text
from foundation.db import exclusive
from foundation.gateway import ledger

Kind = Literal["overall", "employee", "order"]


class BudgetOut(TypedDict):
    kind: Kind
    name: str
    """An employee's id, or the space of a standing order."""
    monthly_usd: str | None
    used_usd: str
    """Spent and reserved, this month."""


class BudgetChange(Strict):
    kind: Kind = "overall"
    name: Text = ""
    monthly_usd: Dollars | None
    """None takes an employee's cap away, turns an order off, and leaves the overall one to the environment."""


def list_budgets(actor: Actor) -> list[BudgetOut]:
    def row(kind: Kind, name: str, cap: Decimal | None, used: Decimal) -> BudgetOut:
        return {
            "kind": kind,
            "name": name,
            "monthly_usd": format_optional_usd(cap),
            "used_usd": format_usd(used),
        }

    month = ledger.calls_this_month()
    spent = dict(month.order_by().values_list("employee").annotate(Sum("charged_usd")))
    return [
        row("overall", "", ledger.find_budget(), ledger.total_charged(month)),
        *(
            row("employee", one.slug, account_of(one).cap_usd, exact(spent.get(one.slug, Decimal(0))))
            for one in list_employees()
        ),
        *(
            row("order", one.space, one.monthly_usd, ledger.total_charged(one.account.calls_this_month()))
            for one in orders.list_orders(actor)
        ),
    ]


def change_budget(actor: Actor, change: BudgetChange, seen: str | None = None) -> None:
    """Change a monthly cap. `seen` is the cap as the person was shown it, and blank for none."""
    with exclusive("budgets"):
        if seen is not None:
            _require_unchanged(actor, change, seen)
        _set_budget(actor, change)


def _require_unchanged(actor: Actor, change: BudgetChange, seen: str) -> None:
    """Raise Conflict if someone has changed the cap since the person saw it.

    It may already be what is wanted, as after a double click.
    """
    caps = {(one["kind"], one["name"]): one["monthly_usd"] or "" for one in list_budgets(actor)}
    if caps.get((change.kind, change.name), seen) not in (
        seen,
        format_optional_usd(change.monthly_usd) or "",
    ):
        raise Conflict("Someone has changed it since you looked. This page shows it as it is now.")


def _set_budget(actor: Actor, change: BudgetChange) -> None:
    if change.kind == "overall":
        ledger.set_budget(actor=actor, monthly_usd=change.monthly_usd)
    elif change.kind == "employee":
        actor.require(Role.ADMIN, "change an employee's budget")
        employee = get_employee(change.name)
        limits = employee.definition.limits.model_copy(update={"monthly_budget_usd": change.monthly_usd})
        changed = employee.definition.model_copy(update={"limits": limits})
        save_employee(actor=actor, definition=changed, based_on=employee.version)
    elif order := next((one for one in orders.list_orders(actor) if one.space == change.name), None):
        usd = change.monthly_usd
        terms = None if usd is None else orders.Terms(model=order.model, monthly_usd=usd)
        orders.set_order(actor=actor, space=order.space, terms=terms)
    else:
        raise NotFound(
            f"The space {quoted(change.name)} has no standing order. `alembic distill auto` makes one."
        )
