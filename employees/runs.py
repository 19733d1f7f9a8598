"""Online turns: starting one from its dry run, carrying it out, and finding it later."""

import uuid

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from alembic_client.errors import Conflict, NotFound
from employees.core.prompt import number_lines
from employees.dryrun import RUN_ONLINE, DryRun, binding_of
from employees.engine import TurnEngine
from employees.models import Run
from employees.shapes import dry_run_out, run_out
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.db import any_of, save_changes
from foundation.gateway.ledger import list_calls
from foundation.gateway.messages import Reply, Request, Stop, ToolCall, text_of
from foundation.gateway.models import CallState
from foundation.gateway.stored import dump_request, load_request
from foundation.jobs.idempotency import start_job_once
from foundation.jobs.kinds import Payload, Results
from foundation.jobs.lease import Lease
from foundation.jobs.models import Job
from foundation.jobs.services import create_job, get_job
from memory.core.lineage import Background
from memory.core.records import Store
from memory.models import Record
from memory.provenance.exposures import expose
from memory.recall import find_unusable

KIND = "employees.turn"


class Stale(Conflict):
    """The request that would be sent is no longer the one that was shown."""

    def __init__(self, fresh: DryRun) -> None:
        super().__init__(
            "The request or its price has changed since that dry run, so nothing was sent. Look again."
        )
        self.fresh = fresh

    def details(self) -> dict[str, object]:
        return {"dry_run": dry_run_out(self.fresh)}


def list_runs(*, actor: Actor, employee: str | None = None, record: Record | None = None) -> QuerySet[Run]:
    runs = Run.objects.visible_to(actor).select_related("employee", "job__user").order_by("-id")
    runs = runs.prefetch_related(Prefetch("job__calls", list_calls())).defer("request")
    if record:
        runs = runs.filter(records=record)
    return runs.filter(employee__slug=employee) if employee else runs


def get_run(run_id: int, actor: Actor) -> Run:
    run = list_runs(actor=actor).defer(None).filter(pk=run_id).first()
    if run is None:
        raise NotFound(f"There is no run {run_id}.")
    return run


def start_run(
    *, actor: Actor, preview: DryRun, digest: str, key: uuid.UUID | None = None, inline: bool = False
) -> Run:
    """Queue the turn, if `preview`, made just now, is the dry run whose `digest` the person saw."""
    actor.require(Role.MEMBER, RUN_ONLINE)

    def start() -> Job:
        if digest != preview.digest:
            raise Stale(preview)
        preview.offer.check(actor)
        title = f"Turn of {preview.employee.slug}"
        job = create_job(actor=actor, kind=KIND, title=title, params={}, inline=inline)
        return create_run(preview, job, key).job

    return get_job(start_job_once(KIND, key, start), actor).run


@transaction.atomic
def create_run(preview: DryRun, job: Job, key: uuid.UUID | None = None) -> Run:
    run = Run.objects.create(
        employee=preview.employee,
        version=preview.employee.version,
        job=job,
        key=key or uuid.uuid4(),
        goal=preview.goal,
        project=preview.project,
        request=dump_request(preview.prompt.request),
        digest=preview.digest,
        max_cost_usd=preview.max_cost_usd or 0,
        writes_back=Store.EPISODIC in preview.employee.definition.memory.stores,
    )
    lines = number_lines(text_of(preview.prompt.request.system), preview.memory.lines)
    expose((record.pk for record in preview.records), lines, run=run)
    return run


def fill_results(results: Results) -> Results:
    """Give each job its run as its result. Whoever has the job may read the run."""
    return {run.job_id: run_out(run) for run in list_runs(actor=COMMAND_LINE).filter(job__in=any_of(results))}


def perform(lease: Lease, _: Payload) -> dict[str, object]:
    turn = _RunTurn(lease)
    # A reply that is paid for is kept, whatever has changed since.
    if not lease.job.calls.exclude(state=CallState.RELEASED).exists():
        turn.check()
    turn.converse()
    if (run := turn.run).writes_back and run.stop_reason != Stop.REFUSED:
        run.episode = turn.write_back(f"run-{run.key.hex}", run.goal, run.reply, run.ending)
        run.save(update_fields=["episode"])
    return {"run": run.pk}


class _RunTurn(TurnEngine):
    action = RUN_ONLINE

    def __init__(self, lease: Lease) -> None:
        self.run = run = lease.job.run
        self.is_answered = False  # A second attempt gets its reply again from the ledger.
        super().__init__(
            lease,
            run.employee,
            "schedule" if hasattr(lease.job, "firing") else "turn",
            run.max_cost_usd,
            run.project,
        )

    def check(self) -> None:
        super().check()
        if find_unusable(
            binding_of(self.employee.definition, self.actor, self.project), self.background().seen
        ):
            raise Conflict(
                "A record in this prompt was withdrawn or unbound while the turn waited, so nothing was sent."
            )

    def find_place(self) -> tuple[int, list[ToolCall], bool]:
        return int(self.is_answered), [], self.is_answered

    def build_request(self) -> Request:
        return load_request(self.run.request)

    def keep_reply(self, reply: Reply) -> None:
        save_changes(self.run, reply=reply.text, stop_reason=reply.stop_reason, stop_detail=reply.detail)
        self.is_answered = True

    def background(self) -> Background:
        return Background(
            set(self.run.exposures.values_list("record", flat=True)), [self.run.goal], self.run.private_spaces
        )
