from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from distillation import orders, services
from distillation.cues import services as cues
from distillation.plan import choose_model, make_plan
from distillation.previews import plan_upload
from distillation.shapes import describe_earlier, plan_out
from distillation.surveys import put_corrected_first
from distillation.turns import load_sessions
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.money import MAX_USD
from foundation.core.validation import validate
from foundation.gateway.catalogue import priced_models
from foundation.gateway.forms import ConsentForm
from foundation.web.forms import Form, Rows, bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from memory.cues.services import list_waiting
from memory.models import Session
from memory.spaces.forms import SpaceField, SpacesForm
from sessions.services import list_sessions


class RequestPageForm(Form):
    first = forms.IntegerField(required=False, min_value=0, max_value=10**9, widget=forms.HiddenInput)


class PlanForm(RequestPageForm):
    """The sessions are those ticked, or else all that match the sessions page's filters."""

    model = forms.CharField(required=False, widget=forms.TextInput({"list": "models", "autocomplete": "off"}))
    retry = forms.BooleanField(required=False, label="Pay again where an earlier reply was of no use")
    session = Rows(None, required=False, widget=forms.MultipleHiddenInput)
    q = forms.CharField(required=False, widget=forms.HiddenInput)
    agent = forms.CharField(required=False, widget=forms.HiddenInput)
    source = forms.CharField(required=False, widget=forms.HiddenInput)
    project = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, query: Any, actor: Actor) -> None:
        super().__init__(query)
        self.offer_rows("session", Session.objects.visible_to(actor))

    def sessions(self, actor: Actor) -> list[Session]:
        given = self.cleaned_data
        chosen = given["session"] or list_sessions(
            actor=actor, q=given["q"], space=given["agent"], source=given["source"], project=given["project"]
        )
        return put_corrected_first(list(chosen.order_by("started_at", "id")), actor)


@form_view
def distill(request: HttpRequest) -> HttpResponse:
    """Show a distillation's dry run, or on POST pay for it, if the model in the box still gives that dry run."""
    query = request.GET.copy()
    if "model" in request.POST:
        query["model"], query["retry"] = request.POST["model"], request.POST.get("retry", "")
        query.pop("first", None)
    if "show" in request.POST:
        return redirect(f"{request.path}?{query.urlencode()}")
    query.setdefault("model", settings.FALLBACK_MODEL)
    form = PlanForm(query, actor := actor_of(request))
    context: dict[str, Any] = {"models": priced_models()}
    if form.is_valid():
        context["sessions"] = sessions = form.sessions(actor)
        if form.cleaned_data["model"]:
            with refusals_on(form):
                model, first = choose_model(form.cleaned_data["model"]), form.cleaned_data["first"] or 0
                plan = make_plan(
                    load_sessions(sessions, actor),
                    model,
                    retry=form.cleaned_data["retry"],
                    with_skipped=bool(form.cleaned_data["session"]),
                    first=first,
                )
                totals = plan_out(plan.planner, [])
                context |= {
                    "plan": totals,
                    "earlier": describe_earlier(totals),
                    "parts": plan.parts,
                    "first": first,
                    "later": plan.later,
                    "has_replies": plan.planner.earlier["answered"] > 0,
                }
                if request.method == "POST":
                    digest = require_valid(ConsentForm(request.POST))["digest"]
                    job = services.start_plan(actor=actor, plan=plan, digest=digest, sessions=sessions)
                    return redirect("job", job.pk)
                context["obstacle"] = services.offer_of(plan.parts).find_obstacle(actor)
    return render_form(request, "distillation/distill.html", form, context)


class CuePlanForm(Form):
    model = forms.CharField(required=False, widget=forms.TextInput({"list": "models", "autocomplete": "off"}))
    agent = forms.CharField(required=False, widget=forms.HiddenInput)
    project = forms.CharField(required=False, widget=forms.HiddenInput)


@form_view
def write_cues(request: HttpRequest) -> HttpResponse:
    """Show the dry run for the records that wait for cues, or on POST pay for it."""
    actor, query = actor_of(request), request.GET.copy()
    if "model" in request.POST:
        query["model"] = request.POST["model"]
    if "show" in request.POST:
        return redirect(f"{request.path}?{query.urlencode()}")
    if request.method == "POST":
        actor.require(Role.MEMBER, "distil")
    query.setdefault("model", settings.FALLBACK_MODEL)
    given = require_valid(form := CuePlanForm(query))
    waiting = list_waiting(actor, given["agent"], given["project"])
    context: dict[str, Any] = {
        "models": priced_models(),
        "waiting": waiting.count(),
        "first": waiting.first(),
    }
    if given["model"]:
        with refusals_on(form):
            plan = cues.make_plan(actor, choose_model(given["model"]), given["agent"], given["project"])
            shown = plan.out()
            context |= {
                "plan": shown,
                "requests": list(zip(plan.requests, shown["requests"], strict=True)),
                "obstacle": plan.offer.find_obstacle(actor),
            }
            if request.method == "POST":
                digest = require_valid(ConsentForm(request.POST))["digest"]
                return redirect("job", cues.start_plan(actor=actor, plan=plan, digest=digest).pk)
    return render_form(request, "distillation/cues.html", form, context)


@require_safe
def upload_requests(request: HttpRequest, job_id: int) -> HttpResponse:
    first = require_valid(RequestPageForm(request.GET))["first"] or 0
    parts, later = plan_upload(actor=actor_of(request), job_id=job_id, first=first)
    context = {"job_id": job_id, "parts": parts, "first": first, "later": later}
    return render(request, "distillation/requests.html", context)


class OrderForm(SpacesForm):
    agent = SpaceField(label="Space")
    model = forms.CharField(max_length=200, widget=forms.TextInput({"list": "models", "autocomplete": "off"}))
    monthly_usd = forms.DecimalField(
        label="Dollars a month, at most", min_value=0, max_value=MAX_USD, decimal_places=2
    )


@form_view
def standing_orders(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    if "off" in request.POST:
        orders.set_order(actor=actor, space=request.POST["off"], terms=None)
        return redirect("standing-orders")
    if request.method == "POST":
        actor.require(Role.MEMBER, "distil")
    form = bind(OrderForm, request, actor=actor)
    if form.is_valid():
        with refusals_on(form):
            space = form.cleaned_data.pop("agent")
            orders.set_order(actor=actor, space=space, terms=validate(orders.Terms, form.cleaned_data))
            return redirect("standing-orders")
    context = {"orders": list(map(orders.order_out, orders.list_orders(actor))), "models": priced_models()}
    return render_form(request, "distillation/orders.html", form, context)
