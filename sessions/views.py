from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation.jobs.services import get_job
from foundation.paging import paginate
from foundation.web.forms import require_valid
from foundation.web.requests import actor_of
from memory.models import Session
from memory.reading import list_agents
from sessions import forms, services

TURNS_PER_PAGE = 100


@require_safe
def session_list(request: HttpRequest) -> HttpResponse:
    form = forms.FilterForm(request.GET, agents=list_agents())
    page = paginate(services.list_sessions(**require_valid(form)), request.GET.get("cursor"))
    return render(request, "sessions/list.html", {"form": form, "page": page})


@require_safe
def session_detail(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session, pk=pk)
    turns, skipped = session.records, 0
    if turn := require_valid(forms.PlaceForm(request.GET))["turn"]:  # Open at the page that holds it.
        skipped = turns.filter(pk__lt=turn).count() // TURNS_PER_PAGE * TURNS_PER_PAGE
        turns = turns.filter(pk__gte=turns.values("pk")[skipped : skipped + 1])
    page = paginate(turns, request.GET.get("cursor"), TURNS_PER_PAGE)
    return render(request, "sessions/detail.html", {"session": session, "page": page, "skipped": skipped})


@require_POST
def confirm_sessions(request: HttpRequest, job_id: int) -> HttpResponse:
    preview = get_job(job_id).result or {}
    listed, ticked = {one["id"] for one in preview.get("listing", ())}, set(request.POST.getlist("session"))
    # A very long preview lists only some, and has one box for all the others.
    takes_others = "others" in request.POST or len(listed) == preview.get("sessions")
    job = services.confirm_sessions(
        actor=actor_of(request),
        job_id=job_id,
        agent=request.POST.get("agent", "").strip(),
        only=None if takes_others and (ticked or "others" in request.POST) else ticked,
        skip=listed - ticked,
    )
    return redirect("job", job.pk)
