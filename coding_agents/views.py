from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from alembic_client.installing import make_client_line
from alembic_client.wiring import AGENTS
from employees.services import get_employee, list_employees
from foundation.accounts.models import Scope
from foundation.accounts.tokens import create_token, keep_usable
from foundation.web.forms import Form, bind, form_view, render_form
from foundation.web.requests import absolute_url, actor_of
from foundation.web.sealed import read_secrets, redirect_with_secrets
from memory.spaces.services import list_history_destinations

_LABELS = {Scope.LAPTOP: "Connected laptop", Scope.AGENT: "Coding agent", Scope.CAPTURE: "Sending history"}


class ScopeForm(Form):
    scope = forms.ChoiceField(choices=[(scope, scope) for scope in _LABELS])


@never_cache
@form_view
def connect(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), bind(ScopeForm, request)
    if form.is_valid():
        scope = Scope(form.cleaned_data["scope"])
        slug = request.POST.get("employee", request.GET.get("employee", "")) if scope == Scope.AGENT else ""
        slug = slug and get_employee(slug).slug
        _, secret = create_token(
            actor=actor, name=actor.name, label=_LABELS[scope], scope=scope, employee=slug
        )
        return redirect_with_secrets(request, f"{request.path}#{scope}", {scope: secret})
    spaces = list_history_destinations(actor)
    chosen = [one for one in spaces if one.name == request.GET.get("agent")]
    context = {
        "employees": list(list_employees()),
        "spaces": spaces,
        "space": next(iter(chosen or spaces), None),
        "address": absolute_url(request, "/").rstrip("/"),
        "tokens": keep_usable(read_secrets(request)),
        "agents": AGENTS,
        "wants_notes": request.GET.get("breach") == "notes",
        "install": make_client_line(),
    }
    return render_form(request, "coding_agents/connect.html", form, context)
