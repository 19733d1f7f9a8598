"""What distilling an import would send and cost, worked out while the import is previewed."""

from contextlib import suppress
from typing import Any

from django.conf import settings

from distillation.planning import REQUESTS_PER_PAGE, PlannedRequest, Planner, choose_model
from distillation.shapes import plan_out
from distillation.turns import read_turns
from foundation.accounts.actors import Actor
from foundation.uploads.services import open_preview
from memory.core.records import DEFAULT_AGENT
from sessions.core.preparing import ReadySession
from sessions.importing import import_sessions
from sessions.services import KIND


def import_with_plan(*, model: str | None = None, max_requests: int = 0, **options: Any) -> dict[str, Any]:
    """`import_sessions`, and in a preview for which a model is known, the plan with its first requests."""
    if options["write"] or options.get("destination") or not (model or settings.FALLBACK_MODEL):
        return {**import_sessions(**options), "distillation": None}
    planner, parts = Planner(choose_model(model)), list[PlannedRequest]()

    def plan(session: ReadySession) -> None:
        for part in planner.plan([read_turns(options.get("agent", DEFAULT_AGENT), session)]):
            if len(parts) < max_requests:
                parts.append(part)

    return {**import_sessions(**options, on_session=plan), "distillation": plan_out(planner, parts)}


class _Enough(Exception):
    """Ends the reading of an upload."""


def plan_upload(*, actor: Actor, job_id: int, first: int) -> tuple[list[PlannedRequest], int | None]:
    """A page of a preview's requests, and where the next starts. They are made anew, so that no job holds them."""
    preview, files = open_preview(actor=actor, job_id=job_id, kind=KIND)
    options = dict(preview.params["options"])
    planner, end = Planner(choose_model(options.pop("model", None))), first + REQUESTS_PER_PAGE
    parts: list[PlannedRequest] = []

    def plan(session: ReadySession) -> None:
        for part in planner.plan([read_turns(options["agent"], session)]):
            if planner.count > end:
                raise _Enough
            if planner.count > first:
                parts.append(part)

    with suppress(_Enough):
        import_sessions(actor=actor, files=files, write=False, on_session=plan, **options)
    return parts, end if planner.count > end else None
