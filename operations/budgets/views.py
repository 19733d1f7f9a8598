from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from alembic_client.errors import Conflict, Invalid
from foundation.core.validation import validate
from foundation.gateway.views import render_spend
from foundation.web.requests import actor_of
from operations.budgets.services import BudgetChange, change_budget, list_budgets


@require_safe
def spend_page(request: HttpRequest) -> HttpResponse:
    return render_spend(request, budgets=list_budgets(actor_of(request)))


@require_POST
def set_budget(request: HttpRequest) -> HttpResponse:
    given = {key: request.POST[key] for key in ("kind", "name") if key in request.POST}
    try:
        change = validate(BudgetChange, given | {"monthly_usd": request.POST.get("monthly_usd") or None})
        change_budget(actor_of(request), change, request.POST.get("seen"))
    except (Conflict, Invalid) as error:
        messages.error(request, f"The budget was not changed. {error}")
    else:
        is_default = change.kind == "overall" and change.monthly_usd is None
        messages.success(
            request, "The budget is back at its default." if is_default else "The budget is saved."
        )
    return redirect("spend")
