from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from foundation.accounts import forms, people, signin, tokens
from foundation.accounts.models import Role
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import absolute_url, actor_of, next_path


@login_not_required
@never_cache
@form_view
def sign_in(request: HttpRequest) -> HttpResponse:
    form = bind(forms.SignInForm, request)
    if form.is_valid():
        with refusals_on(form):
            address = request.META.get("REMOTE_ADDR", "")
            auth.login(request, signin.check_password(address=address, **form.cleaned_data))
            return redirect(next_path(request) or "home")
    return render_form(request, "accounts/sign_in.html", form)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@login_not_required
@never_cache
@form_view
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invited = people.find_invitation(secret).user
    form = bind(forms.JoinForm, request, initial={"name": invited.name if invited else ""})
    form.fields["name"].disabled = invited is not None
    if form.is_valid():
        with refusals_on(form):
            name, password = form.cleaned_data["name"], form.cleaned_data["password"]
            auth.login(request, people.accept_invitation(secret=secret, name=name, password=password))
            return redirect("home")
    return render_form(request, "accounts/join.html", form, {"invited": invited})


@never_cache
@form_view
def people_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context: dict[str, object] = {"people": people.list_people(actor=actor), "roles": Role.choices}
    form = bind(forms.InviteForm, request)
    if form.is_valid():
        with refusals_on(form):
            user, path = people.add_person(actor=actor, **form.cleaned_data)
            context |= {"invited": user.name, "link": absolute_url(request, path)}
            form = forms.InviteForm()
    return render_form(request, "accounts/people.html", form, context)


@require_POST
def change_person(request: HttpRequest, name: str) -> HttpResponse:
    access = require_valid(forms.AccessForm(request.POST))
    user = people.change_person(actor=actor_of(request), name=name, **access)
    messages.success(request, f"Saved {user.name}'s access.")
    return redirect("people" if actor_of(request).user_id != user.pk else "home")


@never_cache
@require_POST
def renew_link(request: HttpRequest, name: str) -> HttpResponse:
    link = absolute_url(request, people.renew_link(actor=actor_of(request), name=name))
    return render(request, "accounts/link.html", {"invited": name, "link": link})


@never_cache
@form_view
def token_list(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context: dict[str, object] = {"tokens": tokens.list_tokens(actor=actor)}
    form = bind(forms.TokenForm, request)
    if form.is_valid():
        _, context["secret"] = tokens.create_token(actor=actor, name=actor.name, **form.cleaned_data)
        form = forms.TokenForm()
    return render_form(request, "accounts/tokens.html", form, context)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = tokens.revoke_token(actor=actor_of(request), token_id=token_id)
    messages.success(request, f"Revoked {token.prefix}….")
    return redirect("tokens")
