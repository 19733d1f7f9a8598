"""A form acts once, however often a double click, a reload or Back sends it.

Each rendering of a page has a CSRF token of its own, so the token and the fields together name one submission. A
view that has acted answers with a redirect, and the same submission then gets the same redirect and nothing else.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

import xxhash
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone

from alembic_client.errors import Conflict
from foundation.db import OUTAGES, as_refusal, release_connection
from foundation.jobs.models import RememberedRequest
from foundation.web.requests import actor_of, is_page_form
from foundation.web.responses import refusal_response

V = TypeVar("V", bound=Callable[..., HttpResponseBase])

LONGEST_WAIT = timedelta(seconds=60)
DOUBLE_CLICK = timedelta(seconds=10)
KEPT_FOR = timedelta(days=7)
_FORM = "form"


def changes_nothing(view: V) -> V:
    """Marks a view whose form only asks a question, so that it needs no write to the database."""
    view.changes_nothing = True  # type: ignore[attr-defined]
    return view


class OnceMiddleware:
    """Middleware that lets a form which is sent twice take effect once.

    It stands outside the session's middleware, so that a repeat is answered once the first one's news is
    saved.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if submission := getattr(request, "submission", None):
            with suppress(*OUTAGES):  # It then stays unanswered, which repeats nothing.
                if response.status_code == 302 and not hasattr(request, "was_refused"):
                    submission.reply = {"location": response["Location"]}
                    submission.save(update_fields=["reply"])
                else:
                    submission.delete()
        return response

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        if not is_page_form(request) or hasattr(view, "changes_nothing"):
            return None
        try:
            return _take_or_repeat(request) if "csrfmiddlewaretoken" in request.POST else None
        except OUTAGES as error:
            return refusal_response(request, as_refusal(error))


def _take_or_repeat(request: HttpRequest) -> HttpResponse | None:
    files = [(file.name, _digest(file)) for _, listed in request.FILES.lists() for file in listed]
    sent = (actor_of(request).user_id, request.get_full_path(), sorted(request.POST.lists()), files)
    key = hashlib.sha256(ascii(sent).encode()).hexdigest()
    arrived = timezone.now()
    while True:
        submission, is_first = RememberedRequest.objects.get_or_create(
            key=key, defaults={"request": _FORM, "reply": {}}
        )
        if is_first:
            request.submission = submission  # type: ignore[attr-defined]
            return None
        if submission.reply:
            if arrived - submission.at > DOUBLE_CLICK:
                messages.info(request, "You had sent that form already, so it was not carried out again.")
            return redirect(submission.reply["location"])
        if timezone.now() - submission.at > LONGEST_WAIT:
            reason = "This form was sent before and has had no answer. See whether it took effect before you reload it."
            return refusal_response(request, Conflict(reason))
        release_connection()
        time.sleep(0.1)


def _digest(file: "UploadedFile[bytes]") -> str:
    digest = hashlib.file_digest(file, xxhash.xxh3_128)
    file.seek(0)
    return digest.hexdigest()


def forget_old_forms() -> None:
    if (old := RememberedRequest.objects.filter(request=_FORM, at__lt=timezone.now() - KEPT_FOR)).exists():
        old.delete()
