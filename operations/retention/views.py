from typing import get_args

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from foundation.web.forms import Form, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from operations.retention import leaving, services


class RetentionForm(Form):
    days = forms.IntegerField(
        required=False,
        label="Days to keep a session after its last turn",
        help_text="Leave it empty for ever.",
    )


class SettlementForm(Form):
    space = forms.ChoiceField(required=False, choices=[(one, one) for one in get_args(leaving.SpaceChoice)])
    work = forms.ChoiceField(required=False, choices=[(one, one) for one in get_args(leaving.WorkChoice)])


@form_view
def retention(request: HttpRequest, name: str) -> HttpResponse:
    """Show what would go, and only then let a person choose that."""
    actor, due = actor_of(request), None
    space = services.require_right(actor, name)
    form = RetentionForm(request.POST or None, initial={"days": space.keep_days})
    if form.is_valid():
        with refusals_on(form):
            days = form.cleaned_data["days"]
            is_agreed = days is None or request.POST.get("agreed") == str(days)
            due = services.choose_retention(actor=actor, name=name, days=days, write=is_agreed)
            if is_agreed:
                messages.success(request, "Saved." if days else services.describe_due(due))
                return redirect("space", name)
    if due is None:
        return render_form(request, "spaces/retention.html", form, {"space": space})
    context = {"space": space, "form": form, "due": due, "described": services.describe_due(due)}
    return render(request, "spaces/retention.html", context)


@form_view
def person_leaving(request: HttpRequest, name: str) -> HttpResponse:
    left = leaving.list_left(actor=actor_of(request), name=name)
    if request.method == "POST":
        chosen = {key: one for key, one in require_valid(SettlementForm(request.POST)).items() if one}
        leaving.settle(actor=actor_of(request), name=name, **chosen)
        messages.success(request, f"Settled what {left['name']} left.")
    elif left["spaces"] or left["schedules"] or left["orders"]:
        return render(request, "accounts/settling.html", {"left": left})
    else:
        messages.success(
            request, f"{left['name']} leaves no private space, schedule or standing order to settle."
        )
    return redirect("people")
