from django.http import HttpRequest
from ninja import Router

from foundation.paging import Listing
from foundation.web.requests import actor_of
from operations.budgets.services import BudgetChange, BudgetOut, change_budget, list_budgets

router = Router(tags=["spend"])


@router.get("/budgets", response=Listing[BudgetOut])
def show_budgets(request: HttpRequest) -> Listing[BudgetOut]:
    return {"items": list_budgets(actor_of(request)), "next": None}


@router.put("/budgets", response=Listing[BudgetOut])
def set_budget(request: HttpRequest, body: BudgetChange) -> Listing[BudgetOut]:
    """Set a monthly cap. A member may change a standing order's. The others are for admins."""
    change_budget(actor_of(request), body)
    return {"items": list_budgets(actor_of(request)), "next": None}
