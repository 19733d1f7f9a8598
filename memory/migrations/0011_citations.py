"""Note which turns each claim quotes, and whether it was retracted or replaced."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0010_actions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Citation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "is_quote",
                    models.BooleanField(
                        help_text="The record holds words of the turn, so it is erased with it."
                    ),
                ),
                (
                    "is_outdated",
                    models.BooleanField(default=False, help_text="The record was retracted or replaced."),
                ),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="citations",
                        to="memory.record",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="cited_by",
                        to="memory.record",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_outdated", True)), fields=["turn"], name="citation_outdated"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("record", "turn"), name="turn_is_cited_once")
                ],
            },
        ),
    ]
