from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation.accounts import forms, people, ways
from foundation.accounts.sso import CALLBACK_PATH, identities, policy
from foundation.accounts.sso.shapes import sso_out
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import absolute_url, actor_of


@form_view
def overview(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    domains = policy.list_domains(actor=actor)
    form = bind(forms.DomainForm, request)
    if form.is_valid():
        with refusals_on(form):
            domain = policy.allow_domain(actor=actor, **form.cleaned_data)
            messages.success(request, f"People at {domain.name} now join as {domain.role}s.")
            return redirect("sso")
    enabled = people.list_people(actor=actor).filter(is_active=True)
    context = {
        "sso": sso_out(domains, absolute_url(request, CALLBACK_PATH)),
        "identities": identities.list_identities(actor=actor),
        "unlinked": [person.name for person in enabled if not ways.has_sso(person)],
    }
    return render_form(request, "accounts/sso.html", form, context)


@require_POST
def remove_domain(request: HttpRequest, domain: str) -> HttpResponse:
    removed = policy.remove_domain(actor=actor_of(request), domain=domain)
    messages.success(request, f"Nobody else can join from {removed.name}. Those who have joined stay.")
    return redirect("sso")


@require_POST
def set_passwords(request: HttpRequest) -> HttpResponse:
    enabled = require_valid(forms.PasswordsForm(request.POST))["enabled"]
    policy.set_passwords(actor=actor_of(request), enabled=enabled)
    messages.success(request, f"Passwords are {'on' if enabled else 'off'}.")
    return redirect("sso")


@require_POST
def unlink(request: HttpRequest, name: str) -> HttpResponse:
    _unlink(request, name)
    return redirect("sso")


@require_safe
def account(request: HttpRequest) -> HttpResponse:
    person = people.get_person(actor_of(request).name)
    context = {
        "person": person,
        "is_linked": ways.has_sso(person),
        "sso": ways.is_sso_set_up(),
        "passwords": ways.are_passwords_on(),
    }
    return render(request, "accounts/account.html", context)


@require_POST
def unlink_own(request: HttpRequest) -> HttpResponse:
    _unlink(request, actor_of(request).name)
    return redirect("account")


def _unlink(request: HttpRequest, name: str) -> None:
    user = identities.unlink_identity(actor=actor_of(request), name=name).user
    if user == request.user:
        auth.update_session_auth_hash(request, user)  # This one sign-in stays.
    messages.success(request, f"Unlinked {user.name}'s account.")
