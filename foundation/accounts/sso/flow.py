"""The views that send a browser to the provider, and the one that it comes back to.

Joining and linking start with a POST, so that no other site can have a visitor's account attached to anyone.
"""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.encoding import iri_to_uri
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from alembic_client.errors import AlembicError, Forbidden
from foundation.accounts import people
from foundation.accounts.signin import let_in
from foundation.accounts.sso import CALLBACK_PATH, identities, provider
from foundation.accounts.views import UNSENT
from foundation.web.requests import absolute_url, actor_of, next_path


@login_not_required
@never_cache
@require_GET
def sign_in(request: HttpRequest) -> HttpResponse:
    return _leave(request, _begin(request, next=next_path(request), unsent="unsent" in request.GET))


@login_not_required
@never_cache
@require_POST
def join(request: HttpRequest, secret: str) -> HttpResponse:
    return _leave(request, _begin(request, invitation=people.find_invitation(secret).digest))


@never_cache
@require_POST
def link(request: HttpRequest) -> HttpResponse:
    return _leave(request, _begin(request, person=actor_of(request).user_id))


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    try:
        claims, purpose = provider.finish(request)
    except AlembicError:
        # The same callback, sent twice, may just have replaced this session. Saving it would then fail.
        request.session.modified = False
        raise
    if "invitation" in purpose:
        let_in(
            request,
            identities.accept_invitation(link_digest=purpose["invitation"], claims=claims),
            "single sign-on",
        )
        return redirect("home")
    if "person" in purpose:
        if purpose["person"] != request.user.pk:
            raise Forbidden("You were signed out meanwhile, so nothing was linked. Sign in and start again.")
        let_in(request, identities.link_identity(actor=actor_of(request), claims=claims), "single sign-on")
        messages.success(request, "Linked. You can now sign in with single sign-on.")
        return redirect("account")
    let_in(request, identities.admit(claims), "single sign-on")
    if purpose["unsent"]:
        messages.warning(request, UNSENT)
    return redirect(purpose["next"] or "home")


def _begin(request: HttpRequest, **purpose: Any) -> str:
    return provider.begin(request, absolute_url(request, CALLBACK_PATH), purpose)


def _leave(request: HttpRequest, address: str) -> HttpResponse:
    """Send the browser to another site, by a page that moves on by itself.

    A redirect won't do, since `form-action 'self'` stops a form's redirect to another site.
    """
    response = render(request, "accounts/leaving.html", {"address": address})
    response["Refresh"] = f"0; url={iri_to_uri(address)}"
    return response
