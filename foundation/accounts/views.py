from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from alembic_client.errors import Conflict
from foundation.accounts import forms, people, signin, tokens, ways
from foundation.accounts.models import Role
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import absolute_url, actor_of, next_path
from foundation.web.responses import show_refusal
from foundation.web.sealed import read_secrets, redirect_with_secrets

UNSENT = "You had been signed out, so what you sent was not carried out."


@login_not_required
@never_cache
@form_view
def sign_in(request: HttpRequest) -> HttpResponse:
    form = bind(forms.SignInForm, request)
    if form.is_valid():
        with refusals_on(form):
            address = request.META.get("REMOTE_ADDR", "")
            signin.let_in(request, signin.check_password(address=address, **form.cleaned_data), "password")
            if "unsent" in request.GET:
                messages.warning(request, UNSENT)
            return redirect(next_path(request) or "home")
    return render_form(request, "accounts/sign_in.html", form, _ways())


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@login_not_required
@never_cache
@form_view
def join(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "POST" and not ways.are_passwords_on():
        signin.let_in(request, people.accept_rescue(secret=secret), "a link from the command line")
        return redirect("account")
    invitation = people.find_invitation(secret)
    invited = invitation.user
    form = bind(forms.JoinForm, request, initial={"name": invited.name if invited else ""})
    form.fields["name"].disabled = invited is not None
    if form.is_valid():
        with refusals_on(form):
            name, password = form.cleaned_data["name"], form.cleaned_data["password"]
            user = people.accept_invitation(secret=secret, name=name, password=password)
            signin.let_in(request, user, "a link that set their password")
            return redirect("home")
    context = {"invited": invited, "secret": secret, "is_rescue": invitation.is_rescue, **_ways()}
    return render_form(request, "accounts/join.html", form, context)


def _ways() -> dict[str, bool]:
    return {"sso": ways.is_sso_set_up(), "passwords": ways.are_passwords_on()}


@never_cache
@form_view
def people_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    rows = [(person, people.describe_access(person)) for person in people.list_people(actor=actor)]
    form = bind(forms.InviteForm, request)
    if form.is_valid():
        with refusals_on(form):
            user, path = people.add_person(actor=actor, **form.cleaned_data)
            return redirect_with_secrets(request, reverse("people"), {user.name: path})
    links = {
        name: absolute_url(request, path)
        for name, path in read_secrets(request).items()
        if people.is_open_link(path)
    }
    return render_form(
        request, "accounts/people.html", form, {"people": rows, "roles": Role.choices, "links": links}
    )


@require_POST
def change_person(request: HttpRequest, name: str) -> HttpResponse:
    access = require_valid(forms.AccessForm(request.POST))
    user = people.change_person(actor=actor_of(request), name=name, **access)
    messages.success(request, f"Saved {user.name}'s access.")
    if not user.is_active and actor_of(request).user_id != user.pk:
        return redirect("person-leaving", user.name)
    return redirect("people" if actor_of(request).user_id != user.pk else "home")


@require_POST
def renew_link(request: HttpRequest, name: str) -> HttpResponse:
    try:
        path = people.renew_link(actor=actor_of(request), name=name)
    except Conflict as error:
        show_refusal(request, error)
        return redirect("people")
    return redirect_with_secrets(request, reverse("people"), {name: path})


@never_cache
@form_view
def token_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    form = bind(forms.TokenForm, request)
    if form.is_valid():
        token, secret = tokens.create_token(actor=actor, name=actor.name, **form.cleaned_data)
        return redirect_with_secrets(request, reverse("tokens"), {f"{token.label} ({token.prefix}…)": secret})
    context = {
        "tokens": tokens.list_tokens(actor=actor),
        "secrets": tokens.keep_usable(read_secrets(request)),
    }
    return render_form(request, "accounts/tokens.html", form, context)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = tokens.revoke_token(actor=actor_of(request), token_id=token_id)
    messages.success(request, f"Revoked {token.prefix}….")
    return redirect("tokens")
