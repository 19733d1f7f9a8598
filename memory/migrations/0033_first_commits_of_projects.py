from typing import Any

from django.db import migrations, models

from alembic_client.projects import unify_host


def add_usual_names(apps: Any, schema_editor: Any) -> None:
    """Let a project that is named after an SSH alias or an old host be found by the name that its clones now give."""
    names = apps.get_model("memory", "ProjectName").objects
    for key, project in list(names.values_list("key", "project")):
        names.get_or_create(key=unify_host(key), project_id=project)


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0032_corrected_backing"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="first_commit",
            field=models.CharField(
                blank=True, default="", help_text="That of its repository.", max_length=64
            ),
        ),
        migrations.RunPython(add_usual_names, migrations.RunPython.noop),
    ]
