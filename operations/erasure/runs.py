"""Taking erased text out of the runs that saw it."""

from collections.abc import Collection
from heapq import heappop, heappush

from django.db import transaction
from django.db.models import Q, QuerySet

from alembic_client.errors import Conflict
from alembic_client.names import ERASED
from employees.core.prompt import strike_request
from employees.models import Run
from foundation.accounts.actors import Actor
from foundation.gateway.ledger import erase_replies, erase_thinking
from foundation.gateway.messages import text_of
from foundation.gateway.models import CallState
from foundation.gateway.stored import dump_request, load_request
from foundation.jobs.models import JobState
from memory.erasure.eraser import Eraser
from memory.models import Record
from memory.provenance.exposures import list_exposures


def require_no_run_using(records: QuerySet[Record], actor: Actor) -> None:
    """Refuse while a run that holds the records is under way. The job waits for one that this person can't see."""
    running = Run.objects.visible_to(actor).filter(
        job__state=JobState.RUNNING, records__in=records.values("pk")
    )
    if key := running.values_list("pk", flat=True).first():
        raise Conflict(
            f"Run {key} is using this text right now. Nothing was erased. Stop it, or wait for it to end."
        )


def scrub_runs(eraser: Eraser, typed_in: Collection[int]) -> set[int]:
    """Scrub the runs, oldest first, since a reply that repeats the text was written back for later runs to see."""
    saw_it = list_exposures(eraser.records).values("run")
    wrote_it = Q(episode__remnant__job=eraser.job, episode__remnant__is_named=True)
    touched = set(Run.objects.filter(Q(pk__in=saw_it) | wrote_it).values_list("pk", flat=True))
    touched.update(typed_in)
    waiting = sorted(key for key in touched if Run(pk=key) not in eraser.scrubbed)
    while waiting:
        run = Run.objects.select_related("job").get(pk=heappop(waiting))
        if run.job.state == JobState.RUNNING:
            eraser.busy.add(run)
            continue
        _scrub(run, eraser)
        eraser.scrubbed.add(Run(pk=run.pk))  # Its key alone, so that no prompt stays in memory.
        if run.episode_id in eraser.gone:
            for later in (
                set(Run.objects.filter(records=run.episode_id).values_list("pk", flat=True)) - touched
            ):
                touched.add(later)
                heappush(waiting, later)
    return touched


def _scrub(run: Run, eraser: Eraser) -> None:
    is_its_episode = run.episode_id in eraser.named
    goal = ERASED if is_its_episode else eraser.strike(run.goal)
    run.request = dump_request(
        request := strike_request(load_request(run.request), eraser.find_lines(run=run), goal)
    )
    reply = run.reply or run.job.output
    is_tainted = is_its_episode or eraser.taints(reply, f"{request.model} {text_of(request.system)} {goal}")
    with transaction.atomic():
        erase_replies(run.job.calls.exclude(state=CallState.SETTLED), ERASED)
        erase_thinking(run.job.calls.all())
        run.stop_detail = eraser.strike(run.stop_detail)
        if is_tainted or goal != run.goal:
            run.goal, run.reply = goal, ERASED if reply and is_tainted else run.reply
            run.job.output = ""
            run.job.save(update_fields=["output"])
            erase_replies(run.job.calls.all(), ERASED)
            eraser.erase_copies(list(Record.objects.filter(written_by=run)))
        run.save(update_fields=["request", "goal", "reply", "stop_detail"])
