from typing import Any

from django.http import HttpRequest
from ninja import Query, Router

from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.projects import services
from memory.projects.guide import export_guide
from memory.projects.services import ProjectOut
from memory.shapes import RecordOut, record_out

router = Router(tags=["projects"])


class ProjectChoice(Strict):
    agent: Text
    id: Text
    project: Text


class RenameIn(Strict):
    name: Text
    to: Text


class MergeIn(Strict):
    name: Text
    into: Text


class ApartIn(Strict):
    name: Text
    other: Text


@router.get("/projects", response=Listing[ProjectOut])
def list_projects(request: HttpRequest, paging: Query[Paging]) -> Listing[ProjectOut]:
    page = paging.take(services.list_projects(actor_of(request)))
    return {"items": services.describe_projects(page.rows, actor_of(request)), "next": page.next}


@router.get("/projects/guide", response=dict[str, str])
def show_guide(request: HttpRequest, name: str) -> dict[str, str]:
    """Get the project's decisions, conventions and procedures from the open spaces, under `markdown`."""
    return {"markdown": export_guide(services.get_project(name, actor_of(request)))}


@router.post("/projects/rename", response=ProjectOut)
def rename_project(request: HttpRequest, body: RenameIn) -> ProjectOut:
    actor = actor_of(request)
    return services.describe_projects([services.rename_project(actor=actor, **dict(body))], actor)[0]


@router.post("/projects/merge", response=ProjectOut)
def merge_projects(request: HttpRequest, body: MergeIn) -> ProjectOut:
    actor = actor_of(request)
    return services.describe_projects([services.merge_projects(actor=actor, **dict(body))], actor)[0]


@router.post("/projects/keep-apart", response=ProjectOut)
def keep_apart(request: HttpRequest, body: ApartIn) -> ProjectOut:
    """Say that two projects are two repositories, so that their merge is no longer offered."""
    actor = actor_of(request)
    return services.describe_projects([services.keep_apart(actor=actor, **dict(body))], actor)[0]


@router.post("/projects/assign", response=RecordOut)
def set_record_project(request: HttpRequest, body: ProjectChoice) -> dict[str, Any]:
    """Set a record's project. A blank name makes it true everywhere."""
    return record_out(
        services.set_record_project(
            actor=actor_of(request), space=body.agent, ident=body.id, project=body.project
        )
    )
