from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from foundation.paging import paginate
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
    context = {
        "skill": skill,
        "version": version,
        "files": services.list_files(version),
        "versions": services.list_versions(skill),
    }
    return render(request, "skills/detail.html", context)


@require_safe
def download_file(request: HttpRequest, pk: int, number: int, file: int) -> HttpResponse:
    found = get_object_or_404(services.get_version(get_object_or_404(Skill, pk=pk), number).files, pk=file)
    return download_response(bytes(found.content), found.path)


@require_safe
def export_skills(request: HttpRequest) -> FileResponse:
    return zip_response(request, transfer.export_skills(), "skills.zip")
