"""A session has a folder and a project. Their columns keep their names, so no table changes."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0020_space_fields")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("session", "project", "folder"),
                migrations.RenameField("session", "repository", "project"),
                migrations.AlterField(
                    "session",
                    "folder",
                    models.TextField(blank=True, db_column="project", help_text="The folder that it ran in."),
                ),
                migrations.AlterField(
                    "session",
                    "project",
                    models.ForeignKey(
                        "memory.project",
                        django.db.models.deletion.PROTECT,
                        db_column="repository_id",
                        null=True,
                        related_name="sessions",
                    ),
                ),
            ]
        )
    ]
