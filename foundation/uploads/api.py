from collections.abc import Sequence
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from ninja import Router, Status

from foundation.jobs.shapes import JobOut, job_out
from foundation.uploads import services
from foundation.web.requests import actor_of

router = Router(tags=["jobs"])


def accept_import(
    request: HttpRequest, kind: str, files: "Sequence[UploadedFile[bytes]]", **options: Any
) -> Status[JobOut]:
    return Status(
        202, job_out(services.start_import(actor=actor_of(request), kind=kind, files=files, **options))
    )


@router.post("/jobs/{job_id}/confirm", response={202: JobOut})
def confirm_import(request: HttpRequest, job_id: int) -> Status[JobOut]:
    """Import what a finished preview showed, without uploading it again."""
    return Status(202, job_out(services.confirm_import(actor=actor_of(request), job_id=job_id)))
