from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from coding_agents.serving import memory_block
from employees.services import list_employees
from foundation.accounts.models import Scope
from foundation.accounts.tokens import create_token, keep_usable
from foundation.web.forms import Form, bind, form_view, render_form
from foundation.web.requests import absolute_url, actor_of
from foundation.web.sealed import read_secrets, redirect_with_secrets
from memory.spaces.forms import DestinationForm
from memory.spaces.services import list_destinations


class ScopeForm(Form):
    scope = forms.ChoiceField(choices=[(scope, scope) for scope in (Scope.AGENT, Scope.CAPTURE)])


@never_cache
@form_view
def connect(request: HttpRequest) -> HttpResponse:
    actor, employees = actor_of(request), list(list_employees())
    chosen = next(
        (one for one in employees if one.slug == request.GET.get("employee")), next(iter(employees), None)
    )
    # An agent's token opens one employee, so it is shown only with that one.
    names = {Scope.AGENT: f"agent {chosen.slug if chosen else ''}", Scope.CAPTURE: "capture"}
    form = bind(ScopeForm, request)
    if form.is_valid():
        scope = Scope(form.cleaned_data["scope"])
        slug = chosen.slug if chosen and scope == Scope.AGENT else ""
        label = f"Coding agent as {slug}" if slug else "Sending history"
        _, secret = create_token(actor=actor, name=actor.name, label=label, scope=scope, employee=slug)
        return redirect_with_secrets(request, f"{request.path}#{scope}", {names[scope]: secret})
    secrets = keep_usable(read_secrets(request))
    spaces = list_destinations(actor)
    space = request.GET.get("agent") or (spaces[0].name if spaces else "")
    context = {
        "employees": employees,
        "employee": chosen,
        "destination": DestinationForm({"agent": space}, actor=actor),
        "space": next((one for one in spaces if one.name == space), None),
        "has_own_space": any(one.is_own for one in spaces),
        "address": absolute_url(request, "/").rstrip("/"),
        "block_text": chosen and memory_block(actor, chosen.slug),
        **{f"{scope}_token": secrets.get(name) for scope, name in names.items()},
    }
    return render_form(request, "coding_agents/connect.html", form, context)
