"""Online turns: starting one from its dry run, carrying it out, and finding it later."""

import uuid
from collections.abc import Callable

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from employees.dryrun import DryRun, account_of, binding_of
from employees.models import Run, Sighting
from employees.services import require_active
from employees.shapes import dry_run_out, run_out
from employees.writeback import write_back
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, NotFound
from foundation.db import exclusive
from foundation.gateway import calls
from foundation.gateway.ledger import list_calls
from foundation.gateway.messages import reply_text
from foundation.jobs.models import Job
from foundation.jobs.running import Lease, run_job
from foundation.jobs.services import create_job
from memory.core.lineage import Background
from memory.core.records import Store
from memory.models import Record
from memory.recall import usable_records


class Stale(Conflict):
    """What would be sent is no longer what was shown."""

    def __init__(self, fresh: DryRun) -> None:
        super().__init__(
            "The request or its price has changed since that dry run, so nothing was sent. Look again."
        )
        self.fresh = fresh

    def details(self) -> dict[str, object]:
        return {"dry_run": dry_run_out(self.fresh)}


def list_runs(*, employee: str | None = None, record: Record | None = None) -> QuerySet[Run]:
    runs = Run.objects.select_related("employee", "job__user").order_by("-id")
    runs = runs.prefetch_related(Prefetch("job__calls", list_calls())).defer("request")
    if record:
        runs = runs.filter(records=record)
    return runs.filter(employee__slug=employee) if employee else runs


def get_run(run_id: int) -> Run:
    run = list_runs().defer(None).filter(pk=run_id).first()
    if run is None:
        raise NotFound(f"There is no run {run_id}.")
    return run


def records_seen(run: Run) -> QuerySet[Record]:
    return Record.objects.with_status().filter(sighting__run=run).order_by("sighting__id")


def check_online(*, actor: Actor, preview: DryRun) -> None:
    """Raise whatever stands between this dry run and a real one."""
    actor.require(Role.MEMBER, "run an employee online")
    calls.check_call(preview.prompt.request, account_of(preview.employee))


def start_run(
    *, actor: Actor, preview: DryRun, digest: str, key: uuid.UUID | None = None, inline: bool = False
) -> Run:
    """Queue the turn, if `preview`, made just now, is the dry run whose `digest` the person saw."""
    actor.require(Role.MEMBER, "run an employee online")
    employee = preview.employee
    with exclusive(f"run:{key}"):
        if key and (earlier := Run.objects.filter(key=key).first()):
            return earlier
        if digest != preview.digest:
            raise Stale(preview)
        check_online(actor=actor, preview=preview)
        job = create_job(
            actor=actor, kind="employees.turn", title=f"Turn of {employee.slug}", params={}, inline=inline
        )
        return create_run(preview, job, key)


@transaction.atomic
def create_run(preview: DryRun, job: Job, key: uuid.UUID | None = None) -> Run:
    run = Run.objects.create(
        employee=preview.employee,
        version=preview.employee.version,
        job=job,
        key=key or uuid.uuid4(),
        goal=preview.goal,
        request=preview.prompt.request,
        digest=preview.digest,
        max_cost_usd=preview.max_cost_usd or 0,
        writes_back=Store.EPISODIC in preview.employee.definition.memory.stores,
    )
    Sighting.objects.bulk_create(Sighting(run=run, record=record) for record in preview.records)
    return run


def carry_out(job_id: int, on_text: Callable[[str], None] | None = None) -> None:
    run_job(job_id, lambda lease: perform(lease, on_text))


def perform(lease: Lease, on_text: Callable[[str], None] | None = None) -> dict[str, object]:
    def hear(text: str) -> None:
        lease.show(text)
        if on_text:
            on_text(text)

    run = Run.objects.get(job=lease.job)
    if not lease.job.calls.exists():
        _check_still_allowed(run, lease.job.actor)
    account = account_of(run.employee, "schedule" if hasattr(lease.job, "firing") else "turn")
    message = calls.make_call(
        lease=lease,
        step="turn",
        request=run.request,
        account=account,
        agreed_usd=run.max_cost_usd,
        on_text=hear,
    )
    run.reply, run.stop_reason = reply_text(message), str(message["stop_reason"])[:60]
    run.save(update_fields=["reply", "stop_reason"])
    if run.writes_back:
        slug, ident = run.employee.slug, f"run-{run.key.hex}"
        run.episode = write_back(
            employee=slug,
            ident=ident,
            goal=run.goal,
            reply=run.reply,
            ending=run.ending,
            background=Background(_seen_keys(run), [run.goal]),
        )
        run.save(update_fields=["episode"])
    return dict(run_out(get_run(run.pk)), state="done")


def _check_still_allowed(run: Run, actor: Actor) -> None:
    """A job can wait a long time for a worker."""
    actor.require(Role.MEMBER, "run an employee online")
    require_active(run.employee)
    seen = _seen_keys(run)
    if usable_records(binding_of(run.employee.definition)).filter(pk__in=seen).count() < len(seen):
        raise Conflict(
            "A record in this prompt was withdrawn or unbound while the turn waited, so nothing was sent."
        )


def _seen_keys(run: Run) -> set[int]:
    return set(run.sightings.values_list("record", flat=True))
