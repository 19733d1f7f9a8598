"""Give every batch its space and every claim its list of quotes, and cancel the jobs that can't go on."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone

REASON = (
    "An upgrade changed the distiller's requests, so those that were agreed to can't be sent. "
    "The replies that were paid for are kept. Start the distillation again."
)


def fill_spaces(apps: Apps, schema_editor: object) -> None:
    """A batch goes to its session's space, and to a private one where several have that session."""
    blank = apps.get_model("distillation", "Batch").objects.filter(space="")
    private = apps.get_model("memory", "Space").objects.filter(is_private=True).values("name")
    sessions = apps.get_model("memory", "Session").objects.filter(ident__in=blank.values("session"))
    for some in (sessions.filter(space__in=private), sessions):
        for ident, space in list(some.order_by("id").values_list("ident", "space")):
            blank.filter(session=ident).update(space=space)
    blank.update(space="team")  # Its session was distilled from a file, and never stored.


def list_quotes(apps: Apps, schema_editor: object) -> None:
    claims = apps.get_model("distillation", "Claim").objects
    for claim in list(claims.exclude(turn="").exclude(data__has_key="quotes")):
        claim.data["quotes"] = [{"turn": claim.turn, "position": claim.start, "quote": claim.quote}]
        claim.save(update_fields=["data"])


def cancel_jobs(apps: Apps, schema_editor: object) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for job in list(jobs.filter(kind="sessions.distill", state__in=["queued", "running", "waiting"])):
        limits = job.params.get("limits")
        if limits is None or limits.get("is_first_edition"):
            jobs.filter(pk=job.pk).update(
                state="cancelled", error=REASON, note="", lease_until=None, ended_at=timezone.now()
            )


class Migration(migrations.Migration):
    dependencies = [
        ("distillation", "0006_space_fields"),
        ("jobs", "0008_dismissals"),
        ("memory", "0020_space_fields"),
    ]

    operations = [
        migrations.AlterField("batch", "space", models.CharField(db_column="agent", max_length=64)),
        migrations.RunPython(fill_spaces),
        migrations.RunPython(list_quotes),
        migrations.RunPython(cancel_jobs),
    ]
