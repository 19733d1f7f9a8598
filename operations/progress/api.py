from typing import Any

from django.http import HttpRequest
from ninja import Router

from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.requests import actor_of
from memory.projects.services import get_project
from memory.queries import get_record
from memory.shapes import RecordOut, record_out
from operations.progress import clutter, services
from operations.progress.shapes import ClutterOut, clutter_out

router = Router(tags=["progress"])


class MendingIn(Strict):
    agent: Text
    id: Text
    kind: clutter.Kind


@router.get("/progress", response=services.ProgressOut)
def show_progress(request: HttpRequest, project: str = "") -> services.ProgressOut:
    """What memory did for coding agents in each of the last twelve weeks, and what waits."""
    actor = actor_of(request)
    return services.measure_progress(actor, get_project(project, actor) if project else None)


@router.get("/clutter", response=Listing[ClutterOut])
def list_clutter(request: HttpRequest, project: str = "") -> Listing[ClutterOut]:
    """The records that are overridden every time, say the same as another, or are never given."""
    return {"items": list(map(clutter_out, clutter.list_clutter(actor_of(request), project))), "next": None}


@router.post("/clutter/mend", response=RecordOut)
def mend(request: HttpRequest, body: MendingIn) -> dict[str, Any]:
    """Take away its cues that stop calls, let its twin replace it, or retract it."""
    actor = actor_of(request)
    clutter.mend(actor=actor, record=get_record(body.agent, body.id, actor), kind=body.kind)
    return record_out(get_record(body.agent, body.id, actor))
