from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from employees.services import list_employees
from employees.tools.serving import memory_block
from foundation.accounts.models import Scope
from foundation.accounts.tokens import create_token
from foundation.web.forms import Form, bind, form_view, render_form
from foundation.web.requests import absolute_url, actor_of


class TokenForm(Form):
    scope = forms.ChoiceField(choices=[(scope, scope) for scope in (Scope.AGENT, Scope.CAPTURE)])


@never_cache
@form_view
def connect(request: HttpRequest) -> HttpResponse:
    actor, employees = actor_of(request), list(list_employees())
    chosen = next(
        (one for one in employees if one.slug == request.GET.get("employee")), next(iter(employees), None)
    )
    context: dict[str, object] = {
        "employees": employees,
        "employee": chosen,
        "address": absolute_url(request, "/").rstrip("/"),
    }
    form = bind(TokenForm, request)
    if form.is_valid():
        scope = Scope(form.cleaned_data["scope"])
        slug = chosen.slug if chosen and scope == Scope.AGENT else ""
        label = f"Coding agent as {slug}" if slug else "Sending history"
        context[f"{scope}_token"] = create_token(
            actor=actor, name=actor.name, label=label, scope=scope, employee=slug
        )[1]
    if chosen:
        context["block_text"] = memory_block(actor, chosen.slug)
    return render_form(request, "employees/connect.html", form, context)
