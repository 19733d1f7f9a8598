from typing import Annotated, Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field
from typing_extensions import TypedDict

from alembic_client.anchors.shapes import State
from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.anchors import services
from memory.shapes import RecordOut, record_out, shown_record_out

router = Router(tags=["anchors"])
Key = Annotated[int, Field(ge=0, le=2**62)]
Commit = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")]
Name = Annotated[Text, Field(max_length=1000)]


class SubjectsIn(Strict):
    projects: list[Key] = Field(max_length=100, description="Their keys, as `/sync` gives them.")


class AnchorIn(Strict):
    kind: Literal["path", "edited", "name", "branch", "passage"]
    value: Name
    file: Name | None = None


class ResultIn(Strict):
    key: Key
    revision: Key
    seen: Commit = Field(description="The commit of the last result that the laptop was given.")
    state: State
    reason: Annotated[Text, Field(max_length=4000)]
    cause: Commit
    anchors: list[AnchorIn] = Field(max_length=200)
    base: Commit
    files: list[Name] = Field(max_length=200)
    is_settled: bool


class ResultsIn(Strict):
    commit: Commit
    commit_at: float = Field(ge=0, allow_inf_nan=False)
    results: list[ResultIn] = Field(max_length=1000)


class TakenOut(TypedDict):
    taken: int


class ConfirmationIn(Strict):
    agent: Text
    id: Text
    reason: Text | None = Field(None, description="The reason that you saw. If it has changed, nothing is done.")


class AnchorsIn(Strict):
    agent: Text
    id: Text
    anchors: list[Text] | None = Field(description="Paths and names. With null, code finds them again.")


@router.post("/verify/subjects", response=Listing[dict[str, Any]])
def list_subjects(request: HttpRequest, body: SubjectsIn) -> Listing[Any]:
    """List the records that `alembic verify` is to compare with a repository."""
    return {"items": services.list_subjects(actor_of(request), body.projects), "next": None}


@router.post("/verify/results", response=TakenOut)
def take_results(request: HttpRequest, body: ResultsIn) -> TakenOut:
    """Store what `alembic verify` found at one commit. A result never overrides a newer one."""
    rows = [one.model_dump(mode="json", exclude_none=True) for one in body.results]
    results: Any = [(row.pop("key"), row.pop("revision"), row.pop("seen"), row) for row in rows]
    actor = actor_of(request)
    return {"taken": services.take_results(actor=actor, commit=body.commit, commit_at=body.commit_at, results=results)}


@router.get("/review/moved", response=Listing[RecordOut])
def list_moved(request: HttpRequest, paging: Query[Paging], agent: str = "", project: str = "") -> Listing[dict[str, Any]]:
    """List the current records whose code has changed, is gone or was never merged."""
    return paging.take(services.list_moved(actor_of(request), space=agent, project=project)).listing(record_out)


@router.post("/review/holds", response=RecordOut)
def confirm(request: HttpRequest, body: ConfirmationIn) -> dict[str, Any]:
    """Say that a record still holds, which anchors it afresh."""
    actor = actor_of(request)
    return shown_record_out(services.confirm(actor=actor, space=body.agent, ident=body.id, seen=body.reason), actor)


@router.post("/anchors", response=RecordOut)
def choose_anchors(request: HttpRequest, body: AnchorsIn) -> dict[str, Any]:
    """Choose the paths and names that a record rests on."""
    actor = actor_of(request)
    record = services.choose_anchors(actor=actor, space=body.agent, ident=body.id, anchors=body.anchors)
    return shown_record_out(record, actor)
