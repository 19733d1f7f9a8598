from typing import Any

from django.http import HttpRequest
from ninja import File, Form, Query, Router, Status, UploadedFile

from alembic_client.histories.readers import parse_format
from alembic_client.projects import check_project
from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.uploads.api import accept_import
from foundation.web.api import Paging
from foundation.web.requests import actor_of, as_arguments
from memory import queries
from memory.projects.api import ProjectChoice
from memory.projects.services import set_session_project
from memory.shapes import ActionOut, RecordOut, action_out, record_out
from memory.spaces.services import open_history_space
from sessions import services
from sessions.shapes import SessionOut, session_out

router = Router(tags=["sessions"])


class ChoiceIn(Strict):
    agent: Text | None = None
    only: list[Text] | None = None
    skip: list[Text] = []


@router.get("/sessions", response=Listing[SessionOut])
def list_sessions(
    request: HttpRequest,
    paging: Query[Paging],
    q: str = "",
    agent: str = "",
    source: str = "",
    project: str = "",
) -> Listing[SessionOut]:
    actor = actor_of(request)
    page = paging.take(services.list_sessions(actor=actor, q=q, space=agent, source=source, project=project))
    services.add_snippets(page.rows, q, actor)
    return page.listing(session_out)


@router.get("/sessions/turns", response=Listing[RecordOut])
def list_turns(request: HttpRequest, agent: str, id: str, paging: Query[Paging]) -> Listing[dict[str, Any]]:
    """A session's transcript, from its start."""
    return paging.take(queries.list_turns(services.get_session(agent, id, actor_of(request)))).listing(
        record_out
    )


@router.get("/sessions/actions", response=Listing[ActionOut])
def list_actions(request: HttpRequest, agent: str, id: str, paging: Query[Paging]) -> Listing[ActionOut]:
    """What the assistant did in a session, turn by turn."""
    session = services.get_session(agent, id, actor := actor_of(request))
    actions = queries.list_actions(session, actor)
    return paging.take(actions.select_related("turn").order_by("turn_id", "number")).listing(
        lambda action: action_out(action.turn.ident, action.deed, session)
    )


@router.post("/sessions/project", response=SessionOut)
def set_project(request: HttpRequest, body: ProjectChoice) -> SessionOut:
    """Set a session's project.

    Its claims follow, except those whose project a person chose. A blank name means everywhere.
    """
    session = services.get_session(body.agent, body.id, actor := actor_of(request))
    set_session_project(actor=actor, session=session, project=body.project)
    return session_out(session)


@router.post("/imports/sessions", response={202: JobOut})
def import_sessions(
    request: HttpRequest,
    files: File[list[UploadedFile]],
    agent: Form[str] = "",
    format: Form[str] = "",
    write: Form[bool] = False,
    model: Form[str] = "",
    actions: Form[bool] = True,
    documents: Form[bool] = False,
    project: Form[str] = "",
) -> Status[JobOut]:
    """Import history files, or zips of them. With `documents`, import the documents among the files instead.

    What has no project of its own gets `project`.

    With `model`, a preview also prices their distillation.

    With no `agent` they go to your own private space, which is made if need be.
    """
    options = {
        "agent": open_history_space(actor_of(request), agent),
        "format": parse_format(format).name if format else None,
        "actions": actions,
        "documents": documents,
        "project": project and check_project(project),
    }
    return accept_import(request, services.KIND, files, write=write, model=model, **options)


@router.post("/imports/sessions/{job_id}/confirm", response={202: JobOut})
def confirm_sessions(request: HttpRequest, job_id: int, body: ChoiceIn) -> Status[JobOut]:
    """Import some of the sessions that a preview listed, or import them into another space."""
    return Status(
        202, job_out(services.confirm_sessions(actor=actor_of(request), job_id=job_id, **as_arguments(body)))
    )
