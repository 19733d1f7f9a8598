from typing import Any

from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from alembic_client.errors import Invalid
from foundation.core.validation import Text
from foundation.web.requests import actor_of
from memory.anchors.results import Key
from memory.anchors.why import services
from memory.anchors.why.question import WhyQuestion
from memory.projects.placements import find_keys

router = Router(tags=["anchors"])


class WhyIn(WhyQuestion):
    project: Text = Field("", max_length=200, description="The project's name.")
    projects: list[Key] = Field([], max_length=100, description="Or its keys, as `/sync` gives them.")


@router.post("/why", response=dict[str, Any])
def explain(request: HttpRequest, body: WhyIn) -> dict[str, Any]:
    """Give the current records that are anchored at a file, and the sessions that changed it, with their commits."""
    if not (body.project or body.projects):
        raise Invalid("Name the file's project.", field="project")
    projects = [*body.projects, *(find_keys([body.project]) if body.project else ())]
    return services.explanation_out(services.explain(actor_of(request), projects, body))
