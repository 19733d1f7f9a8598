"""A new token or link, on its way from the form that made it to the page that shows it.

It travels in the address, so that a reload shows it again and makes no other. The key comes from the browser's
CSRF cookie, so neither the database nor a log of addresses gives it away.
"""

import base64
import json
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from foundation.web.requests import actor_of

SHOWN_FOR_SECONDS = 15 * 60
MAX_SHOWN = 10


def redirect_with_secrets(request: HttpRequest, path: str, secrets: dict[str, str]) -> HttpResponse:
    """Redirect to a page, with secrets sealed in its query.

    The request's own query stays, with the secrets that it already carries.
    """
    query = request.GET.copy()
    latest = list((read_secrets(request) | secrets).items())[-MAX_SHOWN:]
    query["shown"] = _cipher(request).encrypt(json.dumps(latest).encode()).decode()
    page, _, place = path.partition("#")
    fragment = f"#{place}" if place else ""
    return redirect(f"{page}?{query.urlencode()}{fragment}")


def read_secrets(request: HttpRequest) -> dict[str, str]:
    with suppress(InvalidToken, KeyError):
        return dict(json.loads(_cipher(request).decrypt(request.GET["shown"].encode(), SHOWN_FOR_SECONDS)))
    return {}


def _cipher(request: HttpRequest) -> Fernet:
    get_token(request)  # Makes the cookie if there is none.
    holder = f"{actor_of(request).user_id} {request.META['CSRF_COOKIE']}"
    return Fernet(base64.urlsafe_b64encode(salted_hmac("sealed", holder, algorithm="sha256").digest()))
