from django.http import FileResponse, HttpRequest, HttpResponse
from ninja import File, Form, Query, Router, Status, UploadedFile

from foundation.jobs.shapes import JobOut
from foundation.paging import Listing
from foundation.uploads.api import accept_import
from foundation.web.api import ZIP_REPLY, Paging, binary_reply
from foundation.web.requests import actor_of
from foundation.web.responses import download_response, zip_response
from skills import services, transfer
from skills.shapes import SkillOut, WholeSkillOut, skill_out, whole_skill_out

router = Router(tags=["skills"])


@router.get("/skills", response=Listing[SkillOut])
def list_skills(request: HttpRequest, paging: Query[Paging], q: str = "") -> Listing[SkillOut]:
    return paging.take(services.list_skills(q)).listing(skill_out)


@router.get("/skills/{path:name}", response=WholeSkillOut)
def show_skill(request: HttpRequest, name: str, version: int | None = None) -> WholeSkillOut:
    return whole_skill_out(services.get_version(services.get_skill(name), version))


@router.delete("/skills/{path:name}", response={204: None})
def remove_skill(request: HttpRequest, name: str) -> Status[None]:
    """Remove a skill with all its versions. A skill that an employee uses is refused."""
    services.remove_skill(actor=actor_of(request), name=name)
    return Status(204, None)


@router.get("/skill-files", openapi_extra=binary_reply("application/octet-stream"))
def download_file(request: HttpRequest, skill: str, path: str, version: int | None = None) -> HttpResponse:
    file = services.get_file(services.get_version(services.get_skill(skill), version), path)
    return download_response(bytes(file.content), file.path)


@router.post("/imports/skills", response={202: JobOut})
def import_skills(
    request: HttpRequest, files: File[list[UploadedFile]], write: Form[bool] = False
) -> Status[JobOut]:
    """Import zips of skill folders, or one SKILL.md."""
    return accept_import(request, "skills.import", files, write=write)


@router.get("/exports/skills", openapi_extra=ZIP_REPLY)
def export_skills(request: HttpRequest) -> FileResponse:
    return zip_response(request, transfer.export_skills(), "skills.zip")
