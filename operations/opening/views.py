from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from alembic_client.errors import Conflict
from alembic_client.text import counted
from foundation.web.requests import actor_of
from memory.spaces.services import name_own_space
from operations.opening import services

View = Callable[[HttpRequest], HttpResponse]
_OWN_FIELDS = ("csrfmiddlewaretoken", "history")


def ask_about_history(view: View) -> View:
    """Wrap a view whose form lets people in, so that a lone admin first chooses what becomes of their sessions."""

    @wraps(view)
    def asking(request: HttpRequest) -> HttpResponse:
        actor, choice = actor_of(request), request.POST.get("history")
        if request.method != "POST" or not actor.is_admin or choice == "open":
            return view(request)
        if choice != "private":
            return _ask(request) if services.list_exposed().exists() else view(request)
        try:
            moved, space = services.make_history_private(actor=actor)
        except Conflict as error:
            return _ask(request, str(error))
        messages.success(request, f"Moved {counted(moved, 'session')} to {space}, which only you can read.")
        return view(request)

    return asking


def _ask(request: HttpRequest, refusal: str = "") -> HttpResponse:
    context = {
        "refusal": refusal,
        "spaces": services.list_exposed().values_list("space").annotate(Count("pk")).order_by("space"),
        "own": name_own_space(actor_of(request)),
        "sent": {name: value for name, value in request.POST.items() if name not in _OWN_FIELDS},
    }
    return render(request, "accounts/opening.html", context)
