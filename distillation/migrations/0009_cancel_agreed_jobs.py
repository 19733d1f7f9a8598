"""Cancel the distillations that were agreed to before requests asked for cues, since they would send nothing."""

from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone

REASON = (
    "An upgrade changed the requests that were agreed to. Start the distillation again. "
    "Nothing is paid for twice."
)


def cancel_jobs(apps: Apps, schema_editor: object) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for job in list(jobs.filter(kind="sessions.distill", state__in=["queued", "running", "waiting"])):
        if not job.params.get("order"):  # A standing order agrees to a cap, and not to requests.
            jobs.filter(pk=job.pk).update(
                state="cancelled", error=REASON, note="", lease_until=None, ended_at=timezone.now()
            )


class Migration(migrations.Migration):
    dependencies = [("distillation", "0008_cue_requests")]
    operations = [migrations.RunPython(cancel_jobs, migrations.RunPython.noop)]
