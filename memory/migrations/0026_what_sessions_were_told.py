"""Keep in each coding session's row what it was given, which was read from its exposures."""

from django.apps.registry import Apps
from django.db import migrations


def fill_told(apps: Apps, _: object) -> None:
    sessions = apps.get_model("memory", "CodingSession").objects
    for session in sessions.iterator():
        given = set(session.exposures.values_list("record", flat=True)) - set(session.told)
        told = {"": {"earlier": sorted(given), "ended": session.told}} if session.ident else {}
        sessions.filter(pk=session.pk).update(told=told)


class Migration(migrations.Migration):
    dependencies = [("memory", "0025_cues_and_changes")]
    operations = [migrations.RunPython(fill_told, migrations.RunPython.noop)]
