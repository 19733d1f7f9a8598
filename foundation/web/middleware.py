from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from alembic_client.errors import AlembicError, Forbidden
from foundation.accounts.actors import Actor
from foundation.accounts.scopes import scope_allows
from foundation.accounts.tokens import authenticate_header
from foundation.db import OUTAGES, as_refusal
from foundation.readings import one_reading
from foundation.web.rates import REQUESTS
from foundation.web.requests import came_from, is_api, is_htmx, is_page_form
from foundation.web.responses import error_response, refusal_response, show_refusal

View = Callable[..., HttpResponseBase]


def admit_token(headers: Mapping[str, str], path: str) -> Actor:
    actor = authenticate_header(headers.get("authorization", ""), headers.get("user-agent", ""))
    if not scope_allows(actor.scope, path):
        raise Forbidden(f"A token of scope '{actor.scope}' can't use this route. Make one of another scope.")
    REQUESTS.count(actor.name)
    return actor


def _admit(request: HttpRequest) -> Actor | None:
    if is_api(request):
        return admit_token(request.headers, request.path)
    if not request.user.is_authenticated:
        return None
    REQUESTS.count(request.user.name)
    return Actor.of(request.user)


class GateMiddleware:
    """Closes everything by default: the API to all but tokens, and pages to all but sessions.

    A page opens only with `login_not_required`. The API never accepts a cookie, so it needs no CSRF check.
    """

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            request.actor = _admit(request)  # type: ignore[attr-defined]
            with one_reading() if request.method == "GET" and not is_api(request) else nullcontext():
                return self.get_response(request)
        except AlembicError as error:
            return refusal_response(request, error)
        except OUTAGES as error:
            return _unavailable(request, error)

    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponse | None:
        if getattr(request, "actor", None) or not getattr(view, "login_required", True):
            return None
        if is_htmx(request):
            return HttpResponseClientRefresh()
        if request.method == "POST" and (page := came_from(request)):
            return redirect_to_login(page, f"{reverse('sign-in')}?unsent=1")
        return redirect_to_login(request.get_full_path())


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
            if request.method == "GET" and not is_api(request):  # A button's address, as after signing in.
                return redirect("home")
            response = error_response(request, f"This address takes {allowed}, not {request.method}.", 405)
            response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OUTAGES):
            return _unavailable(request, error)
        if not isinstance(error, AlembicError):
            return None
        if is_page_form(request) and (page := came_from(request)):
            show_refusal(request, error)
            return redirect(page)
        return refusal_response(request, error)


def _unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    request.actor = None  # type: ignore[attr-defined]  # So that the page asks the database for nothing.
    return refusal_response(request, as_refusal(error))
