from django.http import HttpRequest
from ninja import Router, Status

from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.web.requests import actor_of
from sessions.local import services

router = Router(tags=["sessions"])


class HistoriesIn(Strict):
    formats: list[Text]
    agent: Text = ""
    model: Text | None = None


@router.get("/histories", response=Listing[services.FoundHistory])
def list_histories(request: HttpRequest) -> Listing[services.FoundHistory]:
    """The histories in their usual places on this machine. For admins, and not on a team's server."""
    return {"items": services.find_histories(actor=actor_of(request)), "next": None}


@router.post("/imports/histories", response={202: JobOut})
def preview_histories(request: HttpRequest, body: HistoriesIn) -> Status[JobOut]:
    """Preview some of them, by default for your own private space. Confirm the job as that of an upload."""
    job = services.preview_histories(
        actor=actor_of(request), formats=body.formats, space=body.agent, model=body.model or ""
    )
    return Status(202, job_out(job))
