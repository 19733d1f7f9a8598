import uuid

import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Employee",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.CharField(help_text="The `id` of its file.", max_length=64, unique=True)),
                (
                    "version",
                    models.PositiveIntegerField(default=0, help_text="The number of its latest version."),
                ),
                ("file", models.JSONField(help_text="A copy of that version's definition.")),
                ("is_archived", models.BooleanField(default=False)),
                ("is_example", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("slug"), name="employee_id_any_case"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="A form sent twice gives one run.", unique=True
                    ),
                ),
                ("goal", models.TextField()),
                ("request", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("max_cost_usd", models.DecimalField(decimal_places=10, max_digits=20)),
                ("writes_back", models.BooleanField()),
                ("reply", models.TextField(blank=True)),
                ("stop_reason", models.CharField(blank=True, max_length=60)),
                (
                    "employee",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="employees.employee",
                    ),
                ),
                (
                    "episode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="written_by",
                        to="memory.record",
                    ),
                ),
                ("job", models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, to="jobs.job")),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, to="memory.record"),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="employees.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="records",
            field=models.ManyToManyField(
                related_name="runs", through="employees.Sighting", to="memory.record"
            ),
        ),
        migrations.CreateModel(
            name="EmployeeVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("file", models.JSONField()),
                ("author", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "employee",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="employees.employee",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("employee", "number"), name="employee_version_number")
                ],
            },
        ),
    ]
