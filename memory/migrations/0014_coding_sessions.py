"""Note which coding sessions were given a record."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0013_vectors"),
    ]

    operations = [
        migrations.CreateModel(
            name="CodingSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("person", models.CharField(max_length=64)),
                (
                    "ident",
                    models.CharField(
                        blank=True, help_text="Blank for this person's calls of tools.", max_length=200
                    ),
                ),
                (
                    "forgotten_to",
                    models.BigIntegerField(
                        default=0, help_text="Exposures up to this key came before a compaction."
                    ),
                ),
                (
                    "told",
                    models.JSONField(
                        default=list, help_text="The keys of the records whose withdrawal it has heard of."
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "ident"), name="coding_session_per_person")
                ],
            },
        ),
        migrations.AddField(
            model_name="exposure",
            name="coding_session",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="exposures",
                to="memory.codingsession",
            ),
        ),
    ]
