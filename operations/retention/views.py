from typing import get_args

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from alembic_client.errors import Conflict
from foundation.web.forms import Form, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from operations.retention import leaving, services

_SETTLED = {
    "join": "You have joined their private spaces.",
    "drop": "The transcripts in their private spaces are being erased.",
    "take": "Their work now runs in your name, except an order in a space that you can't read.",
    "stop": "Their schedules are paused, and their standing orders are off.",
}


class RetentionForm(Form):
    days = forms.IntegerField(label="Days to keep a session after its last turn")


class SettlementForm(Form):
    space = forms.ChoiceField(required=False, choices=[(one, one) for one in get_args(leaving.SpaceChoice)])
    work = forms.ChoiceField(required=False, choices=[(one, one) for one in get_args(leaving.WorkChoice)])


@form_view
def retention(request: HttpRequest, name: str) -> HttpResponse:
    """Show what would go, and only then let a person choose that."""
    actor, due = actor_of(request), None
    space = services.require_right(actor, name)
    if "for_ever" in request.POST:
        due = services.choose_retention(actor=actor, name=name, days=None, write=True)
        messages.success(request, services.describe_due(due))
        return redirect("space", name)
    form = RetentionForm(request.POST or None, initial={"days": space.keep_days})
    if form.is_valid():
        with refusals_on(form):
            days = form.cleaned_data["days"]
            is_agreed = request.POST.get("agreed") == str(days)
            due = services.choose_retention(actor=actor, name=name, days=days, write=is_agreed)
            if is_agreed:
                messages.success(
                    request, "Saved. Each session is erased within about a day of becoming that old."
                )
                return redirect("space", name)
    if due is None:
        return render_form(request, "spaces/retention.html", form, {"space": space})
    context = {"space": space, "form": form, "due": due, "described": services.describe_due(due)}
    return render(request, "spaces/retention.html", context)


@form_view
def person_leaving(request: HttpRequest, name: str) -> HttpResponse:
    left = leaving.list_left(actor=actor_of(request), name=name)
    shown = str([[one["agent"] for one in left["spaces"]], sorted(left["schedules"]), left["orders"]])
    if request.method == "POST":
        chosen = {key: one for key, one in require_valid(SettlementForm(request.POST)).items() if one}
        if request.POST.get("shown", shown) != shown:
            raise Conflict(f"What {left['name']} leaves has changed since you saw it, so nothing was done.")
        leaving.settle(actor=actor_of(request), name=name, **chosen)
        done = [_SETTLED[one] for one in chosen.values() if one != "keep"]
        messages.success(request, " ".join(done) or f"What {left['name']} left stays as it is.")
    elif left["spaces"] or left["schedules"] or left["orders"]:
        return render(request, "accounts/settling.html", {"left": left, "shown": shown})
    else:
        messages.success(
            request, f"{left['name']} leaves no private space, schedule or standing order to settle."
        )
    return redirect("people")
