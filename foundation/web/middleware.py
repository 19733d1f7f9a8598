import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django_htmx.http import HttpResponseClientRefresh

from foundation.accounts.actors import Actor
from foundation.accounts.scopes import scope_allows
from foundation.accounts.tokens import authenticate_header
from foundation.core.errors import AlembicError, Unauthenticated
from foundation.db import OUTAGES
from foundation.web.rates import RateLimit
from foundation.web.requests import is_api, is_htmx
from foundation.web.responses import error_response, refusal_response

logger = logging.getLogger(__name__)
View = Callable[..., HttpResponseBase]


class GateMiddleware:
    """Closes everything by default: the API to all but tokens, and pages to all but sessions.

    A page opens only with `login_not_required`. The API never accepts a cookie, so it needs no CSRF check.
    """

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response
        self.rate_limit = RateLimit()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self._admit(request) or self.get_response(request)
        except OUTAGES as error:
            return _unavailable(request, error)

    def _admit(self, request: HttpRequest) -> HttpResponse | None:
        """Find out who is asking. Returns a refusal, if there is one."""
        actor: Actor | None
        if is_api(request):
            try:
                actor = authenticate_header(request.headers.get("Authorization", ""))
            except Unauthenticated as error:
                response = refusal_response(request, error)
                response["WWW-Authenticate"] = "Bearer"
                return response
            if not scope_allows(actor.scope, request.path):
                return error_response(request, f"A token of scope '{actor.scope}' can't use this route.", 403)
        else:
            actor = Actor.of(request.user) if request.user.is_authenticated else None
        request.actor = actor  # type: ignore[attr-defined]
        if actor and (seconds := self.rate_limit.wait_for(actor.name)):
            response = error_response(request, f"Too many requests. Try again in {seconds} seconds.", 429)
            response["Retry-After"] = seconds
            return response
        return None

    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponse | None:
        if getattr(request, "actor", None) or not getattr(view, "login_required", True):
            return None
        return HttpResponseClientRefresh() if is_htmx(request) else redirect_to_login(request.get_full_path())


class RefusalMiddleware:
    """Turns a service's refusal into a page, a fragment or JSON, so that views catch nothing."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if "\x00" in request.path or any(
            "\x00" in value for _, values in request.GET.lists() for value in values
        ):
            return error_response(request, "The address holds a NUL character. Remove it.", 400)
        response = self.get_response(request)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = error_response(request, f"This address takes {allowed}, not {request.method}.", 405)
            response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OUTAGES):
            return _unavailable(request, error)
        return refusal_response(request, error) if isinstance(error, AlembicError) else None


def _unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The database failed: %s", error)
    request.actor = None  # type: ignore[attr-defined]  # So that the page asks the database for nothing.
    return error_response(
        request, "The database is down, busy or full. Try again shortly.", 503, database=False
    )
