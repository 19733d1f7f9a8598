from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from foundation.jobs.shapes import JobOut, job_out
from foundation.web.requests import actor_of
from memory.api import Retraction
from memory.erasure.reach import SharedChoice
from operations.erasure import services
from operations.erasure.choosing import read_choice

router = Router(tags=["erasure"])


class SharedChoiceIn(Schema):
    keep_shared: bool = Field(False, description="Leave the shared and approved records that it reaches.")
    with_shared: bool = Field(False, description="Erase those too. With neither, a 409 lists them.")

    @property
    def shared(self) -> SharedChoice | None:
        return read_choice(self.keep_shared, self.with_shared)


class ErasureIn(SharedChoiceIn, Retraction):
    pass


@router.post("/erasures/record", response={202: JobOut})
def erase_record(request: HttpRequest, body: ErasureIn) -> Status[JobOut]:
    job = services.erase_record(
        actor=actor_of(request), space=body.agent, ident=body.id, reason=body.reason, shared=body.shared
    )
    return Status(202, job_out(job))


@router.post("/erasures/session", response={202: JobOut})
def erase_session(request: HttpRequest, body: ErasureIn) -> Status[JobOut]:
    job = services.erase_session(
        actor=actor_of(request), space=body.agent, ident=body.id, reason=body.reason, shared=body.shared
    )
    return Status(202, job_out(job))
