"""Taking erased text out of the runs that saw it."""

import json

from django.db.models import Q

from employees.core.prompt import strike_request
from employees.models import Run
from foundation.core.errors import Conflict
from foundation.gateway.ledger import erase_replies
from foundation.jobs.models import JobState
from memory.core.records import ERASED
from memory.erasure import Eraser
from memory.models import Record


def scrub_runs(eraser: Eraser) -> set[int]:
    """Oldest first, since a reply that repeats the text was written back, and later runs saw that."""
    touched = Run.objects.filter(Q(records__erasure__isnull=False) | Q(episode__erasure__isnull=False))
    scrubbed, last = set(), 0
    while run := touched.filter(pk__gt=last).order_by("pk").first():
        last = run.pk
        if _scrub(run, eraser):
            scrubbed.add(run.pk)
    return scrubbed


def _scrub(run: Run, eraser: Eraser) -> bool:
    seen = [pk in eraser.gone for pk in run.sightings.values_list("record", flat=True)]
    is_its_episode = run.episode_id in eraser.named
    if not (any(seen) or is_its_episode):
        return False
    if run.job.state == JobState.RUNNING:
        raise Conflict(
            f"Run {run.pk} is using this text right now. Nothing was erased. Try again when it ends."
        )
    goal = ERASED if is_its_episode else eraser.strike(run.goal)
    run.request = strike_request(run.request, seen, goal)
    reply = run.reply or run.job.output
    is_tainted = is_its_episode or eraser.taints(
        reply, json.dumps(run.request, ensure_ascii=False).replace("\\n", " ")
    )
    if is_tainted or goal != run.goal:
        run.goal, run.reply = goal, ERASED if reply and is_tainted else run.reply
        run.job.output = ""
        run.job.result = run.job.result and run.job.result | {"goal": goal, "response": run.reply}
        run.job.save(update_fields=["output", "result"])
        erase_replies(run.job.calls.all(), ERASED)
        eraser.erase_copies(Record.objects.with_status().filter(written_by=run))
    run.save()
    return True
