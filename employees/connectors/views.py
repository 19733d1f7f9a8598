from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from alembic_client.errors import Conflict, Forbidden
from employees.connectors import services, signin
from employees.connectors.client import Address
from employees.connectors.shapes import connector_out
from foundation.accounts.models import Role
from foundation.web.forms import Form, bind, form_view, refusals_on, render_form
from foundation.web.requests import absolute_url, actor_of


class ConnectorForm(Form):
    name = forms.CharField(help_text="Employees' files name it so. Adding a name again replaces it.")
    url = forms.CharField(label="Address", widget=forms.PasswordInput({"autocomplete": "off"}))
    headers = forms.CharField(
        required=False,
        label="Header",
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="Such as Authorization: Bearer TOKEN. Leave it empty to sign in by OAuth. "
        "Address and header are kept encrypted, and never shown again.",
    )


class ClientForm(Form):
    client_id = forms.CharField(required=False, label="Client ID")
    client_secret = forms.CharField(required=False, widget=forms.PasswordInput({"autocomplete": "off"}))


@form_view
def connector_list(request: HttpRequest) -> HttpResponse:
    form = bind(ConnectorForm, request)
    if form.is_bound:
        actor_of(request).require(Role.ADMIN, services.MANAGE)
    if form.is_valid():
        with refusals_on(form):
            given = form.cleaned_data
            address = Address(given["url"], services.parse_headers([given["headers"]]))
            return _show(
                services.add_connector(actor=actor_of(request), name=given["name"], address=address).name
            )
    connectors = [{**connector_out(one), "checked_at": one.checked_at} for one in services.list_connectors()]
    return render_form(request, "connectors/list.html", form, {"connectors": connectors})


@require_POST
def check(request: HttpRequest, name: str) -> HttpResponse:
    return _show(services.check_connector(actor=actor_of(request), name=name).name)


@require_POST
def sign_in(request: HttpRequest, name: str) -> HttpResponse:
    """Answer with a link to the provider, since `form-action 'self'` stops a form's redirect to another site."""
    actor_of(request).require(Role.ADMIN, services.MANAGE)
    form, begun = bind(ClientForm, request), None
    name, callback = services.get_connector(name).name, absolute_url(request, signin.CALLBACK_PATH)
    if form.is_valid():
        with refusals_on(form):
            begun = signin.begin_sign_in(
                actor=actor_of(request), name=name, callback=callback, **form.cleaned_data
            )
    return render_form(request, "connectors/sign_in.html", form, {"name": name, "begun": begun})


@require_GET
def signed_in(request: HttpRequest, provider: str) -> HttpResponse:
    try:
        server = signin.finish_sign_in(actor=actor_of(request), redirected_to=request.get_full_path())
    except (Conflict, Forbidden) as error:
        messages.error(request, str(error))
        return redirect("connectors")
    messages.success(request, f"You have signed in to {server.name}.")
    return redirect("connectors")


@require_POST
def set_allowed(request: HttpRequest, name: str) -> HttpResponse:
    tool, seen = request.POST.get("tool", ""), request.POST.get("fingerprint", "")
    return _show(
        services.set_allowed(
            actor=actor_of(request), name=name, tool=tool, allowed=bool(seen), seen=seen
        ).name
    )


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    services.remove_connector(actor=actor_of(request), name=name)
    return redirect("connectors")


def _show(name: str) -> HttpResponse:
    return redirect(f"{reverse('connectors')}#connector-{name}")
