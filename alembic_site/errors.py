"""Django's own errors, as the same pages and JSON that a service's refusal gives."""

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from foundation.web.requests import next_path
from foundation.web.responses import error_response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    match exception:
        case DisallowedHost():
            message = "This server doesn't answer to that host name. Set ALEMBIC_PUBLIC_URL to its address."
        case TooManyFilesSent():
            message = f"An upload can hold {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files. Zip them instead."
        case RequestDataTooBig():
            message = (
                f"The request is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB. Send less."
            )
        case _:
            message = "The request is malformed."
    return error_response(request, message, 400)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    is_signing_in = request.path == reverse("sign-in") and "csrfmiddlewaretoken" in request.POST
    if is_signing_in and request.user.is_authenticated:  # Another tab has done so meanwhile.
        return redirect(next_path(request) or "home")
    return error_response(request, "This form is out of date or came from another site. Reload it.", 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, "There is nothing at this address.", 404)


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, "The server met an unexpected error. Its log has the details.", 500)
