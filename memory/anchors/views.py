from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from alembic_client.errors import Conflict, Invalid
from foundation.paging import paginate
from foundation.web.requests import actor_of, next_path
from memory.anchors import services
from memory.queries import get_record_by_key
from memory.services import retract_record


@require_safe
def list_moved(request: HttpRequest) -> HttpResponse:
    """Show the records whose code has moved. The keys act on the first."""
    records = services.list_moved(actor_of(request), project=request.GET.get("project", ""))
    page = paginate(records, request.GET.get("cursor"), 20)
    return render(request, "anchors/moved.html", {"page": page, "count": records.count()})


@require_POST
def confirm(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_record_by_key(pk, actor := actor_of(request))
    services.confirm(actor=actor, space=record.space, ident=record.ident, seen=request.POST.get("seen"))
    messages.success(request, "Noted that it still holds. You will be asked again only if more changes.")
    return redirect(next_path(request) or record)


@require_POST
def retract(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_record_by_key(pk, actor := actor_of(request))
    retract_record(actor=actor, space=record.space, ident=record.ident, reason=request.POST.get("reason", ""))
    messages.success(request, "Retracted. No new prompt will hold it.")
    return redirect("review-moved")


@require_POST
def choose_anchors(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_record_by_key(pk, actor := actor_of(request))
    anchors = None if "by_code" in request.POST else request.POST.get("anchors", "").splitlines()
    try:
        services.choose_anchors(
            actor=actor,
            space=record.space,
            ident=record.ident,
            anchors=anchors,
            seen=request.POST.get("seen"),
        )
    except (Conflict, Invalid) as error:
        if not anchors:
            raise
        raise type(error)(f"{error} What you typed was not saved: {', '.join(anchors)}") from None
    messages.success(request, "Saved. The next `alembic verify` compares them with the code.")
    return redirect(next_path(request) or record)
