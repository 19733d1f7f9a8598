from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field
from typing_extensions import TypedDict

from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.anchors import results, services
from memory.queries import get_record
from memory.shapes import RecordOut, record_out, shown_record_out

router = Router(tags=["anchors"])


class SubjectsIn(Strict):
    projects: list[results.Key] = Field(max_length=100, description="Their keys, as `/sync` gives them.")


class TakenOut(TypedDict):
    taken: int


class ConfirmationIn(Strict):
    agent: Text
    id: Text
    reason: Text | None = Field(
        None, description="The reason that you saw. If it has changed, nothing is done."
    )


class AnchorsIn(Strict):
    agent: Text
    id: Text
    anchors: list[Text] | None = Field(description="Paths and names. With null, code finds them again.")


@router.post("/verify/subjects", response=Listing[dict[str, Any]])
def list_subjects(request: HttpRequest, body: SubjectsIn) -> Listing[Any]:
    """List the records that `alembic verify` is to compare with a repository."""
    return {"items": services.list_subjects(actor_of(request), body.projects), "next": None}


@router.post("/verify/results", response=TakenOut)
def take_results(request: HttpRequest, body: results.ResultsIn) -> TakenOut:
    """Store what `alembic verify` found at one commit. A result never overrides a newer one."""
    return {"taken": results.take_results(actor_of(request), body)}


@router.get("/review/moved", response=Listing[RecordOut])
def list_moved(
    request: HttpRequest, paging: Query[Paging], agent: str = "", project: str = ""
) -> Listing[dict[str, Any]]:
    """List the current records whose code has changed, is gone or was never merged."""
    return paging.take(services.list_moved(actor_of(request), space=agent, project=project)).listing(
        record_out
    )


@router.post("/review/holds", response=RecordOut)
def confirm(request: HttpRequest, body: ConfirmationIn) -> dict[str, Any]:
    """Say that a record still holds, which anchors it afresh."""
    actor = actor_of(request)
    return shown_record_out(
        services.confirm(actor=actor, space=body.agent, ident=body.id, seen=body.reason), actor
    )


@router.get("/anchors", response=dict[str, Any])
def show_anchors(request: HttpRequest, agent: str, id: str) -> dict[str, Any]:
    """Give a record's anchors, their state, and the commit that they were last compared with."""
    return services.describe_anchors(get_record(agent, id, actor_of(request)))


@router.post("/anchors", response=RecordOut)
def choose_anchors(request: HttpRequest, body: AnchorsIn) -> dict[str, Any]:
    """Choose the paths and names that a record rests on."""
    actor = actor_of(request)
    record = services.choose_anchors(actor=actor, space=body.agent, ident=body.id, anchors=body.anchors)
    return shown_record_out(record, actor)
