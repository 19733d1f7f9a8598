from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from alembic_client.errors import Conflict, Invalid, NotFound
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.paging import paginate
from foundation.web.forms import Form, LongText, form_view, require_valid
from foundation.web.requests import actor_of
from memory.reports import services
from memory.services import warn_of_secrets


class SettleForm(Form):
    report = forms.IntegerField(min_value=0, max_value=2**62)
    action = forms.ChoiceField(choices=[(one, one) for one in ("dismiss", "retract", "replace")])
    text = LongText(required=False)
    anyway = forms.BooleanField(required=False)


@form_view
def report_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context: dict[str, object] = {}
    if request.method == "POST":
        actor.require(Role.MEMBER, "settle reports")
        given = require_valid(SettleForm(request.POST))
        try:
            messages.success(request, _settle(actor, **given))
            return redirect(request.get_full_path())
        except (Conflict, Invalid, NotFound) as error:
            context = {"refusal": str(error), "typed": given, "may_be_secret": error.field == "anyway"}
    page = paginate(services.list_open(actor), request.GET.get("cursor"))
    rows = list(zip(page.rows, services.describe_reports(page.rows, actor), strict=True))
    return render(request, "review/reports.html", context | {"page": page, "rows": rows})


def _settle(actor: Actor, report: int, action: str, text: str, anyway: bool) -> str:
    if action == "dismiss":
        services.dismiss_report(actor=actor, key=report)
        return "Dismissed. The record stays as it is."
    if action == "retract":
        services.retract_reported(actor=actor, key=report)
        return "The record is retracted."
    if (warning := warn_of_secrets(text)) and not anyway:
        raise Invalid(f"{warning} Take it out, or tick the box under it.", field="anyway")
    services.replace_reported(actor=actor, key=report, text=text)
    return "Your record now stands in the old one's place. It stops nothing until it has cues of its own."
