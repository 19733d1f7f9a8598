"""Move evidence into its citations, and tie to their verdicts the events that were stored moments after them."""

from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def move_evidence(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    citations = apps.get_model("memory", "Citation").objects
    for one in apps.get_model("memory", "Evidence").objects.order_by("id").iterator():
        passage = {"start": one.start, "end": one.end, "model": one.model}
        citations.update_or_create(
            record_id=one.record_id,
            turn_id=one.turn_id,
            defaults=passage,
            create_defaults={**passage, "is_quote": False},
        )


def tie_to_verdicts(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The trigger that forbids this is installed again after the last migration."""
    table = " ON memory_event" if editor.connection.vendor == "postgresql" else ""
    editor.execute(f"DROP TRIGGER IF EXISTS memory_event_no_update{table}")
    events = apps.get_model("memory", "Event").objects
    for event in list(events.filter(status="superseded", kind="plain").exclude(successor="")):
        before = events.filter(author=event.author, at__lte=event.at, at__gt=event.at - timedelta(seconds=1))
        approvals = before.filter(status="approved", record__ident=event.successor)
        edits = before.filter(kind="edited", successor=event.successor)
        if (verdict := approvals.last() or edits.last()) and verdict.at != event.at:
            events.filter(pk=event.pk).update(verdict_at=verdict.at)


class Migration(migrations.Migration):
    dependencies = [("memory", "0022_evidence_in_citations")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop) for step in (move_evidence, tie_to_verdicts)
    ]
