from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from alembic_client.errors import Invalid
from alembic_client.lines import split_place
from foundation.core.validation import validate
from foundation.web.requests import actor_of
from memory.anchors.why import services
from memory.anchors.why.question import WhyQuestion
from memory.projects.services import follow_merges


@require_safe
def explain(request: HttpRequest, pk: int) -> HttpResponse:
    """Show why one of a project's files is as it is. The server has no code, so a line's number tells it nothing."""
    project = follow_merges(pk, actor := actor_of(request))
    path, name = (request.GET.get(key, "").strip() for key in ("path", "name"))
    context: dict[str, Any] = {"project": project, "path": path, "name": name}
    if path:
        try:
            question = validate(WhyQuestion, {"path": split_place(path)[0], "names": [name] if name else []})
            context["found"] = services.explain(actor, [project.pk], question)
        except Invalid as error:
            context["problem"] = str(error)
    return render(request, "anchors/why.html", context, status=400 if "problem" in context else 200)
