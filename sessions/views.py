from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation.accounts.models import Role
from foundation.jobs.services import get_job
from foundation.paging import paginate
from foundation.uploads.services import preview_again
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of, as_arguments
from memory.actions import read_actions
from memory.erasure.tombstones import EXPIRED
from memory.models import Session
from memory.queries import has_brought, list_space_names, list_turns
from memory.spaces.services import get_space, open_history_space
from sessions import forms, services

TURNS_PER_PAGE = 100
LONGEST_SHOWN = 20_000


@require_safe
def session_list(request: HttpRequest) -> HttpResponse:
    form = forms.SessionFilterForm(
        request.GET, actor=actor_of(request), spaces=list_space_names(actor_of(request))
    )
    page = paginate(
        services.list_sessions(actor=actor_of(request), **as_arguments(require_valid(form))),
        request.GET.get("cursor"),
    )
    services.add_snippets(page.rows, form.cleaned_data["q"], actor_of(request))
    context = {"form": form, "page": page, "has_examples": any(one.is_example for one in page.rows)}
    return render(request, "sessions/list.html", context)


@require_safe
def session_detail(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.visible_to(actor_of(request)), pk=pk)
    turns, skipped = list_turns(session), 0
    if turn := require_valid(forms.TurnForm(request.GET))["turn"]:  # Open at the page that holds it.
        keys = list(turns.values_list("pk", flat=True))
        skipped = keys.index(turn) // TURNS_PER_PAGE * TURNS_PER_PAGE if turn in keys else 0
        turns = turns.filter(pk__in=keys[skipped : skipped + TURNS_PER_PAGE + 1])
    page = paginate(turns, request.GET.get("cursor"), TURNS_PER_PAGE)
    actions = read_actions(turn.pk for turn in page.rows if not turn.is_erased)
    rows = [(turn, actions.get(turn.pk, [])) for turn in page.rows]
    context = {"session": session, "page": page, "rows": rows, "skipped": skipped, "longest": LONGEST_SHOWN}
    space, actor = get_space(session.space, actor_of(request)), actor_of(request)
    is_theirs = actor.is_admin or (actor.is_member and has_brought(actor, session))
    erasure = page.rows[0].erasure if page.rows and page.rows[0].is_erased else None
    context |= {
        "space": space,
        "dropped": erasure if erasure and erasure.reason == EXPIRED else None,
        "may_erase": is_theirs,
        "may_move": is_theirs or (actor.is_member and space.is_private),
    }
    return render(request, "sessions/detail.html", context)


@form_view
def import_sessions(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Role.MEMBER, "import")
    is_documents = "documents" in request.GET or "documents" in request.POST
    form = bind(forms.DocumentsForm if is_documents else forms.ImportForm, request, actor=actor)
    if form.is_valid():
        with refusals_on(form):
            return redirect("job", services.preview_upload(actor=actor, **as_arguments(form.cleaned_data)).pk)
    page = "import_documents" if is_documents else "import"
    return render_form(request, f"sessions/{page}.html", form)


@require_POST
def import_meeting(request: HttpRequest) -> HttpResponse:
    job = services.preview_meeting(actor=actor_of(request), text=request.POST.get("text", ""))
    return redirect("job", job.pk)


@require_POST
def confirm_sessions(request: HttpRequest, job_id: int) -> HttpResponse:
    actor, space = actor_of(request), request.POST.get("agent", "").strip()
    preview = get_job(job_id, actor).result or {}
    if space:
        require_valid(forms.HistorySpaceForm(request.POST, actor=actor))
        space = open_history_space(actor, space)
    listed, ticked = {one["id"] for one in preview.get("listing", ())}, set(request.POST.getlist("session"))
    if request.POST.get("counted_for", space) != space:  # What is new to one space may be known to another.
        unticked = listed - ticked | ({"others"} - set(request.POST))
        job = preview_again(actor=actor, job_id=job_id, kind=services.KIND, unticked=unticked, agent=space)
        messages.info(
            request, f"Nothing has been imported yet. This is the preview again, counted for {space}."
        )
        return redirect("job", job.pk)
    # A very long preview lists only some, and has one box for all the others.
    takes_others = "others" in request.POST or len(listed) == preview.get("sessions")
    has_chosen_nothing = bool(listed) and not ticked and "others" not in request.POST
    job = services.confirm_sessions(
        actor=actor,
        job_id=job_id,
        space=space,
        only=None if takes_others and not has_chosen_nothing else ticked,
        skip=listed - ticked,
    )
    return redirect("job", job.pk)
