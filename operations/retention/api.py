from django.http import HttpRequest
from ninja import Field, Router

from foundation.core.validation import Strict
from foundation.web.requests import actor_of
from operations.retention import leaving, services

router = Router(tags=["retention"])


class RetentionIn(Strict):
    days: int | None = Field(description="Null keeps transcripts for ever.")
    write: bool = False


class SettlementIn(Strict):
    space: leaving.SpaceChoice = "keep"
    work: leaving.WorkChoice = "keep"


@router.post("/spaces/{name}/retention", response=services.RetentionOut)
def choose_retention(request: HttpRequest, name: str, body: RetentionIn) -> services.RetentionOut:
    """Count what a space would drop. With `write`, a worker erases its sessions as they become that old."""
    return services.choose_retention(actor=actor_of(request), name=name, days=body.days, write=body.write)


@router.get("/users/{name}/left", response=leaving.LeavingOut)
def list_left(request: HttpRequest, name: str) -> leaving.LeavingOut:
    """The private spaces, schedules and standing orders that a disabled person leaves."""
    return leaving.list_left(actor=actor_of(request), name=name)


@router.post("/users/{name}/left", response=leaving.LeavingOut)
def settle(request: HttpRequest, name: str, body: SettlementIn) -> leaving.LeavingOut:
    """Join those spaces or drop their transcripts, and take over or stop that work."""
    leaving.settle(actor=actor_of(request), name=name, space=body.space, work=body.work)
    return leaving.list_left(actor=actor_of(request), name=name)
