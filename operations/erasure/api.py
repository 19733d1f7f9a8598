from django.http import HttpRequest
from ninja import Router, Status

from foundation.jobs.shapes import JobOut, job_out
from foundation.web.requests import actor_of
from memory.api import Retraction
from operations.erasure import services

router = Router(tags=["erasure"])


@router.post("/erasures/record", response={202: JobOut})
def erase_record(request: HttpRequest, body: Retraction) -> Status[JobOut]:
    job = services.erase_record(actor=actor_of(request), agent=body.agent, ident=body.id, reason=body.reason)
    return Status(202, job_out(job))


@router.post("/erasures/session", response={202: JobOut})
def erase_session(request: HttpRequest, body: Retraction) -> Status[JobOut]:
    job = services.erase_session(actor=actor_of(request), agent=body.agent, ident=body.id, reason=body.reason)
    return Status(202, job_out(job))
