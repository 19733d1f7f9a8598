"""What distilling an import would send and cost, worked out while the import is previewed."""

from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings

from alembic_client.histories.masking import MaskedSession
from distillation.plan import REQUESTS_PER_PAGE, PlannedRequest, Planner, choose_model
from distillation.shapes import PlanOut, plan_out
from distillation.turns import read_turns
from foundation.accounts.actors import Actor
from foundation.uploads.services import open_preview
from memory.access import closed_spaces
from sessions.services import KIND
from sessions.uploads import SessionImport


@dataclass
class ImportPlan:
    """The plan for distilling an import.

    It takes one session at a time, and keeps only the requests whose numbers are `shown`.
    """

    actor: Actor
    space: str
    planner: Planner
    shown: range
    parts: list[PlannedRequest] = field(default_factory=list)

    @classmethod
    def of(cls, actor: Actor, space: str, model: str | None, shown: range = range(0)) -> "ImportPlan | None":
        """Start a plan, or return None where no model is known."""
        return (
            cls(actor, space, Planner(choose_model(model)), shown)
            if model or settings.FALLBACK_MODEL
            else None
        )

    def add(self, session: MaskedSession) -> None:
        transcript = read_turns(self.space, session)
        if transcript.space in closed_spaces(self.actor):
            return
        for part in self.planner.plan([transcript]):
            if self.planner.count - 1 in self.shown:
                self.parts.append(part)

    def out(self) -> PlanOut:
        return plan_out(self.planner, self.parts)


class _Enough(Exception):
    """Ends the reading of an upload."""


def plan_upload(*, actor: Actor, job_id: int, first: int) -> tuple[list[PlannedRequest], int | None]:
    """A page of a preview's requests, and where the next starts. They are made anew, so that no job holds them."""
    preview, files = open_preview(actor=actor, job_id=job_id, kind=KIND)
    upload, end = SessionImport(**preview.params), first + REQUESTS_PER_PAGE
    plan = ImportPlan(
        actor, upload.options.agent, Planner(choose_model(upload.options.model)), range(first, end)
    )

    def add(session: MaskedSession) -> None:
        plan.add(session)
        if plan.planner.count > end:
            raise _Enough

    with suppress(_Enough):
        upload.run(actor, files, add)
    return plan.parts, end if plan.planner.count > end else None
