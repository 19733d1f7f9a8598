"""Stored previews become their uploaders' alone."""

from django.apps.registry import Apps
from django.db import migrations


def hide_previews(apps: Apps, editor: object) -> None:
    apps.get_model("jobs", "Job").objects.filter(kind__endswith=".import", params__write=False).update(
        is_private=True
    )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_private_jobs_and_forms")]
    operations = [migrations.RunPython(hide_previews)]
