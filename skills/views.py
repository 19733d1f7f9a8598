from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from foundation.accounts.models import Role
from foundation.paging import paginate
from foundation.web.forms import Form, bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of
from foundation.web.responses import download_response, zip_response
from skills import services, transfer
from skills.models import Skill


@require_safe
def skill_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "")
    page = paginate(services.list_skills(query), request.GET.get("cursor"), limit=200)
    return render(request, "skills/list.html", {"page": page, "query": query})


@require_safe
def skill_detail(request: HttpRequest, pk: int, number: int | None = None) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=pk)
    version = services.get_version(skill, number)
    files = {
        file: reverse("skill-file", args=[pk, version.number, file.pk])
        for file in services.list_files(version)
    }
    context = {
        "skill": skill,
        "version": version,
        "files": files,
        "addresses": {file.path: address for file, address in files.items()},
        "versions": services.list_versions(skill),
    }
    return render(request, "skills/detail.html", context)


class RemovalForm(Form):
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)


@form_view
def remove_skill(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Role.MEMBER, "remove skills")
    skill = get_object_or_404(Skill, pk=pk)
    form = bind(RemovalForm, request, initial={"version": skill.version})
    if form.is_valid():
        with refusals_on(form):
            services.remove_skill(actor=actor, name=skill.name, **form.cleaned_data)
            messages.success(request, f"Removed {skill.name}.")
            return redirect("skills")
    return render_form(
        request, "skills/remove.html", form, {"skill": skill, "users": skill.employees.order_by("slug")}
    )


@require_safe
def download_file(request: HttpRequest, pk: int, number: int, file: int) -> HttpResponse:
    found = get_object_or_404(services.get_version(get_object_or_404(Skill, pk=pk), number).files, pk=file)
    return download_response(bytes(found.content), found.path)


@require_safe
def export_skills(request: HttpRequest) -> FileResponse:
    return zip_response(request, transfer.export_skills(), "skills.zip")
