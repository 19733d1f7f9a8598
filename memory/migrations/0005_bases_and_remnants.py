import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_private_jobs_and_forms"),
        ("memory", "0004_standings_and_shelves"),
    ]

    operations = [
        migrations.CreateModel(
            name="Remnant",
            fields=[
                (
                    "record",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="remnant",
                        serialize=False,
                        to="memory.record",
                    ),
                ),
                ("text", models.TextField()),
                ("data", models.JSONField()),
                ("is_named", models.BooleanField(help_text="An admin chose it. The others went as copies.")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="remnants", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Basis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="bases",
                        to="memory.record",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="dependants",
                        to="memory.record",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("record", "source"), name="basis_once")],
            },
        ),
    ]
