"""What distilling an import would send and cost, worked out while the import is previewed."""

from typing import Any

from django.conf import settings

from sessions.core.preparing import ReadySession
from sessions.distill.planning import Part, Planner, choose_model, read_material
from sessions.distill.shapes import plan_out
from sessions.importing import DEFAULT_AGENT, import_sessions


def import_with_plan(*, model: str | None = None, max_requests: int = 0, **options: Any) -> dict[str, Any]:
    """`import_sessions`, and in a preview for which a model is known, the plan with its first requests."""
    if options["write"] or options.get("destination") or not (model or settings.FALLBACK_MODEL):
        return {**import_sessions(**options), "distillation": None}
    planner, parts = Planner(choose_model(model)), list[Part]()

    def plan(session: ReadySession) -> None:
        for part in planner.plan(read_material(options.get("agent", DEFAULT_AGENT), session)):
            if len(parts) < max_requests:
                parts.append(part)

    return {**import_sessions(**options, on_session=plan), "distillation": plan_out(planner, parts)}
