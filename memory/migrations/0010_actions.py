"""Keep actions, and what tells sessions apart."""

import django.db.models.deletion
from django.db import migrations, models

FILL_AUTHORS = """
    UPDATE memory_session SET author = coalesce((
        SELECT author FROM memory_record WHERE agent = memory_session.agent AND session = memory_session.ident
        ORDER BY id LIMIT 1
    ), '')
"""


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0009_guess_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="author",
            field=models.CharField(
                blank=True, default="", help_text="Who brought its first turn.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="branch",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="session",
            name="distilled_turns",
            field=models.PositiveIntegerField(default=0, help_text="How many turns need no distilling."),
        ),
        migrations.CreateModel(
            name="TurnAction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField(help_text="Its place among its turn's, from 0.")),
                ("tool", models.TextField()),
                ("input", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("failed", models.BooleanField()),
                ("error", models.TextField(blank=True)),
                ("is_indexed", models.BooleanField()),
                (
                    "turn",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="actions",
                        to="memory.record",
                    ),
                ),
            ],
            options={
                "db_table": "memory_action",
                "ordering": ["turn_id", "number"],
                "constraints": [models.UniqueConstraint(fields=("turn", "number"), name="action_place")],
            },
        ),
        migrations.RunSQL([FILL_AUTHORS], migrations.RunSQL.noop),
    ]
