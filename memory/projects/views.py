from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation.paging import paginate
from foundation.web.forms import bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of
from foundation.web.responses import download_response
from memory.models import Session
from memory.projects import forms, services
from memory.projects.guide import compile_guide, export_guide
from memory.queries import get_record_by_key


@require_safe
def project_list(request: HttpRequest) -> HttpResponse:
    page = paginate(services.list_projects(actor_of(request)), request.GET.get("cursor"), 100)
    rows = list(zip(page.rows, services.describe_projects(page.rows, actor_of(request)), strict=True))
    return render(
        request,
        "projects/list.html",
        {
            "page": page,
            "rows": rows,
            "twins": services.find_twins(actor_of(request)),
            "guessed": services.count_guessed(actor_of(request)),
        },
    )


@form_view
def project_detail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a project's page, whose one form renames the project."""
    project = services.follow_merges(pk, actor := actor_of(request))
    if project.pk != pk:
        if request.method == "POST":
            messages.warning(request, "That project has been merged into this one, so nothing was renamed.")
        return redirect(project)
    form = bind(forms.RenameForm, request, initial={"to": project.name})
    if form.is_valid():
        with refusals_on(form):
            return redirect(services.rename_project(actor=actor, name=project.name, **form.cleaned_data))
    context = {
        "project": services.describe_projects([project], actor)[0],
        "pk": pk,
        "twins": [one for one in services.find_twins(actor) if project in (one.older, one.newer)],
        "guide": compile_guide(project, actor),
        "others": [name for name in services.list_names(actor) if name != project.name],
    }
    return render_form(request, "projects/detail.html", form, context)


@require_safe
def download_guide(request: HttpRequest, pk: int) -> HttpResponse:
    project = services.follow_merges(pk, actor_of(request))
    return download_response(export_guide(project).encode(), f"{project.name}.md")


@require_POST
def merge_project(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(services.list_projects(actor_of(request)), pk=pk)
    into = request.POST.get("into", "")
    kept = services.merge_projects(actor=actor_of(request), name=project.name, into=into)
    messages.success(request, services.describe_merge(project.name, into, kept))
    return redirect(kept)


@require_POST
def keep_apart(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(services.list_projects(actor_of(request)), pk=pk)
    services.keep_apart(actor=actor_of(request), name=project.name, other=request.POST.get("into", ""))
    return redirect("projects")


@require_POST
def set_session_project(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.visible_to(actor_of(request)), pk=pk)
    services.set_session_project(
        actor=actor_of(request), session=session, project=request.POST.get("project", "").strip()
    )
    messages.success(request, _describe(session.project_name))
    return redirect(session)


@require_POST
def set_record_project(request: HttpRequest, pk: int) -> HttpResponse:
    old, project = get_record_by_key(pk, actor_of(request)), request.POST.get("project", "").strip()
    record = services.set_record_project(
        actor=actor_of(request), space=old.space, ident=old.ident, project=project
    )
    messages.success(request, _describe(record.project))
    return redirect(record)


def _describe(project: str) -> str:
    return f"Its project is now {project}." if project else "It now has no project, so it reaches every one."
