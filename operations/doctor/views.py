from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from foundation.core.money import format_usd
from foundation.gateway.catalogue import priced_models
from foundation.gateway.forms import ConsentForm
from foundation.web.forms import form_view, refusals_on, render_form
from foundation.web.requests import actor_of
from operations.doctor import trial
from operations.doctor.checks import run_checks


class TrialForm(ConsentForm):
    model = forms.CharField(required=False, widget=forms.TextInput({"list": "models", "autocomplete": "off"}))


@form_view
def doctor(request: HttpRequest) -> HttpResponse:
    """Show the checks.

    A GET also prices a trial. POST pays for it, if the model in the box is still the one that was priced.
    """
    context: dict[str, object] = {
        "checks": run_checks(actor=(actor := actor_of(request))),
        "models": priced_models(),
    }
    given = request.POST if request.method == "POST" else request.GET
    if request.method == "POST" and ("show" in given or given.get("model") != given.get("digest")):
        return redirect(f"{request.path}?{urlencode({'model': given.get('model', '')})}")
    form = TrialForm(given if given.get("model") else {"model": trial.choose_model(None, strictly=False)})
    if form.is_valid():
        with refusals_on(form):
            model = trial.choose_model(form.cleaned_data["model"])
            if request.method == "POST":
                return redirect(
                    "job",
                    trial.start_trial(
                        actor=actor, model=model, max_cost_usd=form.cleaned_data["max_cost_usd"]
                    ).pk,
                )
            offer, likely, highest = trial.price_trial(model)
            context |= {
                "likely": likely,
                "highest": format_usd(highest),
                "obstacle": offer.find_obstacle(actor),
            }
    return render_form(request, "doctor/doctor.html", form, context)
