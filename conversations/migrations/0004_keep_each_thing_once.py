"""Gather who saw what into exposures and the keys into one table, and take copied text out of jobs' results."""

from bisect import bisect_left, bisect_right

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.db.models.functions import JSONObject


def fill_exposures(apps: Apps, editor: object) -> None:
    exposure = apps.get_model("memory", "Exposure")
    for run in apps.get_model("employees", "Run").objects.order_by("id").iterator(100):
        keys, system = (
            list(run.sightings.order_by("id").values_list("record", flat=True)),
            run.request["system"],
        )
        text = system if isinstance(system, str) else "".join(block["text"] for block in system)
        numbered = enumerate(keys, text.count("\n") + 1 - len(keys))  # A run's prompt ends with its records.
        exposure.objects.bulk_create(exposure(run_id=run.pk, record_id=key, line=n) for n, key in numbered)
    for segment in apps.get_model("conversations", "Segment").objects.order_by("id").iterator(100):
        above = segment.system.rpartition("\n\n## Memory\n\nEach line below is one stored record")[0]
        numbered = enumerate((key for key, _ in segment.memory), above.count("\n") + 6)
        exposure.objects.bulk_create(
            exposure(segment_id=segment.pk, record_id=key, line=n) for n, key in numbered
        )
    shown = apps.get_model("conversations", "Message").records.through.objects.order_by("id")
    exposure.objects.bulk_create((exposure(**row) for row in shown.values("message_id", "record_id")), 500)


def link_proposals(apps: Apps, editor: object) -> None:
    """By author and time, which is all that was kept."""
    turns = apps.get_model("conversations", "Turn")
    proposed = apps.get_model("memory", "Record").objects.filter(origin="proposed").order_by("recorded_at")
    rows, links = list(proposed.values_list("recorded_at", "author", "pk")), []
    times = [at for at, _, _ in rows]
    for turn, slug, start, end in turns.objects.values_list(
        "pk", "conversation__employee__slug", "job__created_at", "job__ended_at"
    ):
        during = rows[bisect_left(times, start) : bisect_right(times, end) if end else None]
        links += [(turn, pk) for _, author, pk in during if author.partition(" ")[0] == slug]
    link = turns.proposals.through
    link.objects.bulk_create((link(turn_id=turn, record_id=pk) for turn, pk in links), 500)


def point_jobs_at_text(apps: Apps, editor: object) -> None:
    jobs, remembered = apps.get_model("jobs", "Job").objects, apps.get_model("jobs", "RememberedRequest")
    for app, name in (("employees", "run"), ("conversations", "turn")):
        owners = apps.get_model(app, name).objects
        pointer = JSONObject(**{name: Subquery(owners.filter(job=OuterRef("pk")).values("pk"))})
        jobs.filter(pk__in=owners.values("job"), result__isnull=False).update(result=pointer)
        keys = owners.values_list("job", "job__kind", "key")
        remembered.objects.bulk_create(
            (remembered(key=f"{kind} {key}", request=kind, reply=job) for job, kind, key in keys), 500
        )
    for job in jobs.filter(kind="sessions.import", result__isnull=False).iterator(10):
        if job.params["write"] or not hasattr(
            job, "upload"
        ):  # A preview that can be confirmed has the only copy.
            for listed in job.result["listing"]:
                listed["title"] = "[erased]" if listed["title"] == "[erased]" else ""
            job.save(update_fields=["result"])


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0003_proposals"),
        ("jobs", "0005_worker_heartbeat"),
        ("memory", "0007_exposures"),
        ("uploads", "0001_initial"),
    ]
    operations = [migrations.RunPython(step) for step in (fill_exposures, link_proposals, point_jobs_at_text)]
