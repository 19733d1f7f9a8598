from datetime import timedelta
from decimal import Decimal

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from alembic_client.errors import AlembicError
from foundation.accounts.models import Role
from foundation.core.validation import validate
from foundation.gateway import catalogue, forms, ledger, prices, spend
from foundation.gateway.price_list import MAX_BYTES, describe_update, find_update, update_list
from foundation.gateway.shapes import ShareOut, price_out
from foundation.jobs.services import list_jobs
from foundation.paging import paginate
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of


def render_spend(request: HttpRequest, **more: object) -> HttpResponse:
    month = request.GET.get("month")
    summary = spend.summarise_spend(month)
    start, end = spend.month_bounds(month)
    shows_examples = spend.calls_in(month, examples=True).exists() and not spend.calls_in(month).exists()
    charts = spend.summarise_spend(month, examples=True) if shows_examples else summary
    by_day = {share["name"]: share for share in charts["by_day"]}
    days = [f"{start + timedelta(days=offset):%Y-%m-%d}" for offset in range((end - start).days)]
    is_corrected = Exists(ledger.list_calls().filter(corrects=OuterRef("pk")))
    has_page = Exists(list_jobs(actor_of(request)).filter(pk=OuterRef("job")))
    context = {
        "spend": summary,
        "shows_examples": shows_examples,
        "start": start,
        "earlier": f"{start - timedelta(days=1):%Y-%m}",
        "later": f"{end:%Y-%m}" if start < ledger.month_start() else None,
        "days": _bars([by_day.get(day, {"name": day, "cost_usd": "0", "calls": 0}) for day in days]),
        "peak": max((Decimal(share["cost_usd"]) for share in charts["by_day"]), default=0),
        "breakdowns": {"employee": _bars(charts["by_employee"]), "purpose": _bars(charts["by_purpose"])},
        "page": paginate(
            spend.calls_in(month, examples=shows_examples).annotate(
                is_corrected=is_corrected, has_page=has_page
            ),
            request.GET.get("cursor"),
        ),
    }
    return render(request, "gateway/spend.html", context | more)


def _bars(shares: list[ShareOut]) -> list[dict[str, object]]:
    """Add each share's length as a percentage of the longest."""
    peak = max((float(share["cost_usd"]) for share in shares), default=0) or 1
    return [{**share, "percent": f"{100 * float(share['cost_usd']) / peak:.1f}"} for share in shares]


@require_POST
def resolve_call(request: HttpRequest, call_id: int) -> HttpResponse:
    decision = require_valid(forms.ResolutionForm(request.POST))
    ledger.resolve_call(actor=actor_of(request), call_id=call_id, may_correct=False, **decision)
    messages.success(request, f"Resolved call {call_id}.")
    return redirect("spend")


@form_view
def correct_call(request: HttpRequest, call_id: int) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Role.ADMIN, "correct the ledger")
    call, form = get_object_or_404(ledger.list_calls(), pk=call_id), bind(forms.CorrectionForm, request)
    if form.is_valid():
        with refusals_on(form):
            entry = ledger.resolve_call(actor=actor, call_id=call_id, billed=True, **form.cleaned_data)
            messages.success(request, f"Call {entry.corrects_id or call_id}: {entry.note}")
            return redirect(f"{reverse('spend')}?month={call.created_at:%Y-%m}")
    context = {"call": call, "charges": ledger.add_up([call, *call.corrections.all()])}
    return render_form(request, "gateway/correct.html", form, context)


@form_view
def price_list(request: HttpRequest) -> HttpResponse:
    form = bind(forms.PriceForm, request, initial={"model": request.GET.get("model")})
    if form.is_valid():
        with refusals_on(form):
            price = prices.set_price(
                actor=actor_of(request), price=validate(prices.PriceIn, form.cleaned_data)
            )
            messages.success(request, f"Set the price of {price.model}.")
            if doubt := prices.doubt_name(price.model):
                messages.warning(request, doubt)
            return redirect("prices")
    context = {"prices": [price_out(price) for price in prices.list_prices()], "update": find_update()}
    return render_form(request, "gateway/prices.html", form, context)


@require_POST
def remove_price(request: HttpRequest) -> HttpResponse:
    prices.remove_price(actor=actor_of(request), **require_valid(forms.ModelForm(request.POST)))
    return redirect("prices")


@require_POST
def update_prices(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Role.ADMIN, "update the price list")
    file = request.FILES.get("file")
    try:
        data = None if "online" in request.POST else file.read(MAX_BYTES + 1) if file else b"[]"
        messages.success(request, describe_update(update_list(actor=actor, data=data)))
    except AlembicError as error:
        messages.error(request, str(error))
    return redirect("prices")


@require_POST
def refresh_models(request: HttpRequest) -> HttpResponse:
    for problem in (problems := catalogue.refresh_models(actor=actor_of(request))):
        messages.warning(request, problem)
    if not problems:
        messages.success(request, "Read the providers' lists.")
    return redirect("models")


@form_view
def model_list(request: HttpRequest) -> HttpResponse:
    form = bind(forms.FactsForm, request)
    if form.is_valid():
        with refusals_on(form):
            given = form.cleaned_data | {"efforts": catalogue.split_efforts(form.cleaned_data["efforts"])}
            model = catalogue.set_facts(actor=actor_of(request), facts=validate(catalogue.FactsIn, given))
            messages.success(request, f"Set the limits of {model['name']}.")
            return redirect("models")
    context = {"models": map(catalogue.model_out, catalogue.list_models())}
    return render_form(request, "gateway/models.html", form, context)
