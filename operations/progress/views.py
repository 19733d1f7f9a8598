from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from alembic_client.times import parse_time
from foundation.accounts.models import Role
from foundation.web.forms import Form, form_view, require_valid
from foundation.web.requests import actor_of
from memory.projects.forms import ProjectForm
from memory.projects.services import get_project
from memory.queries import get_record_by_key
from memory.recall import EXAMPLE_PROJECT
from operations.progress import clutter, services

_CHARTS = {
    "stopped": "Calls stopped",
    "dropped": "Stopped calls that the agent dropped",
    "fixes": "Fixes given",
    "reported": "Reported as wrong or outdated",
    "moved": "Records whose code moved",
}


class MendingForm(Form):
    record = forms.IntegerField(min_value=0, max_value=2**62)
    kind = forms.ChoiceField(choices=[(one, one) for one in get_args(clutter.Kind)])
    kept = forms.CharField(required=False)


@require_safe
def progress(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.GET, actor=(actor := actor_of(request)))
    name = require_valid(form)["project"]
    measured = services.measure_progress(actor, get_project(name, actor) if name else None)
    context = {
        "form": form,
        "project": name,
        "is_example": measured["project"] == EXAMPLE_PROJECT,
        "charts": [_draw(measured["weeks"], key, title) for key, title in _CHARTS.items()],
        "since": parse_time(measured["weeks"][0]["week"]),
        "waiting": [{**one, "oldest": parse_time(one["oldest"])} for one in measured["waiting"]],
        "laptops": [{**one, "last_contact": parse_time(one["last_contact"])} for one in measured["laptops"]],
    }
    return render(request, "progress/weeks.html", context)


def _draw(weeks: list[Any], key: str, title: str) -> dict[str, object]:
    peak = max(week[key] for week in weeks)
    bars = [(parse_time(week["week"]), week[key], 100 * week[key] // (peak or 1)) for week in weeks]
    return {"title": title, "total": sum(week[key] for week in weeks), "peak": peak, "bars": bars}


@form_view
def tidy(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        actor.require(Role.MEMBER, "tidy memory")
        given = require_valid(MendingForm(request.POST))
        record = get_record_by_key(given.pop("record"), actor)
        messages.success(request, clutter.mend(actor=actor, record=record, **given))
        return redirect(request.get_full_path())
    form = ProjectForm(request.GET, actor=actor)
    context = {"form": form, "found": clutter.list_clutter(actor, require_valid(form)["project"])}
    return render(request, "progress/tidy.html", context)
