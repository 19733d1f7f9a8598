from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from foundation.core.errors import AlembicError
from foundation.gateway.prices import priced_models
from foundation.paging import paginate
from foundation.web.forms import Form, Rows, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from memory.models import Session
from sessions.distill import services
from sessions.distill.planning import Planner, choose_model, stored_material
from sessions.distill.previews import REQUESTS_PER_PAGE, plan_upload
from sessions.services import list_sessions


class PlaceForm(Form):
    first = forms.IntegerField(required=False, min_value=0, max_value=10**9, widget=forms.HiddenInput)


class PlanForm(PlaceForm):
    """The sessions are those ticked, or else all that match the sessions page's filters."""

    model = forms.CharField(required=False, widget=forms.TextInput({"list": "models", "autocomplete": "off"}))
    retry = forms.BooleanField(required=False, label="Pay again where an earlier reply was of no use")
    session = Rows(Session.objects.all(), required=False, widget=forms.MultipleHiddenInput)
    q = forms.CharField(required=False, widget=forms.HiddenInput)
    agent = forms.CharField(required=False, widget=forms.HiddenInput)
    source = forms.CharField(required=False, widget=forms.HiddenInput)

    def sessions(self) -> list[Session]:
        given = self.cleaned_data
        chosen = given["session"] or list_sessions(q=given["q"], agent=given["agent"], source=given["source"])
        return list(chosen.order_by("started_at", "id"))


@form_view
def distill(request: HttpRequest) -> HttpResponse:
    """GET is the dry run. POST, to the same address, pays for it."""
    query = request.GET.copy()
    query.setdefault("model", settings.FALLBACK_MODEL)
    form = PlanForm(query)
    context: dict[str, Any] = {"models": priced_models()}
    if form.is_valid():
        context["sessions"] = sessions = form.sessions()
        if form.cleaned_data["model"]:
            with refusals_on(form):
                model, retry = choose_model(form.cleaned_data["model"]), form.cleaned_data["retry"]
                materials = [stored_material(session) for session in sessions]
                planner, first = Planner(model, retry), form.cleaned_data["first"] or 0
                parts = planner.plan_all(materials)
                context |= {
                    "plan": planner,
                    "parts": parts[first : first + REQUESTS_PER_PAGE],
                    "first": first,
                }
                context["later"] = first + REQUESTS_PER_PAGE if parts[first + REQUESTS_PER_PAGE :] else None
                if request.method == "POST":
                    digest, actor = request.POST.get("digest", ""), actor_of(request)
                    job = services.start_distillation(
                        actor=actor,
                        materials=materials,
                        sessions=sessions,
                        model=model,
                        digest=digest,
                        retry=retry,
                    )
                    return redirect("job", job.pk)
                try:
                    services.check_online(actor_of(request), parts)
                except AlembicError as error:
                    context["obstacle"] = str(error)
    return render_form(request, "sessions/distill.html", form, context)


@require_safe
def upload_requests(request: HttpRequest, job_id: int) -> HttpResponse:
    first = require_valid(PlaceForm(request.GET))["first"] or 0
    parts, later = plan_upload(actor=actor_of(request), job_id=job_id, first=first)
    context = {"job_id": job_id, "parts": parts, "first": first, "later": later}
    return render(request, "sessions/requests.html", context)


@require_safe
def dropped(request: HttpRequest) -> HttpResponse:
    page = paginate(services.list_dropped(request.GET.get("model", "")), request.GET.get("cursor"))
    return render(request, "sessions/dropped.html", {"page": page, "rates": services.drop_rates()})
