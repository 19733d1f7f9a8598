import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0001_initial"),
        ("jobs", "0002_pulse_and_idempotency"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cron", models.CharField(max_length=200)),
                ("goal", models.TextField()),
                ("online", models.BooleanField(default=False)),
                (
                    "next_at",
                    models.DateTimeField(
                        db_index=True, help_text="Null once the file no longer has it.", null=True
                    ),
                ),
                ("pause_reason", models.TextField(blank=True)),
                (
                    "paused_by",
                    models.CharField(blank=True, help_text="Blank if it paused itself.", max_length=64),
                ),
                (
                    "resumed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Earlier failures no longer count."
                    ),
                ),
                ("timezone", models.CharField(max_length=64)),
                (
                    "employee",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedules",
                        to="employees.employee",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        help_text="It runs in their name.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                (
                    "job",
                    models.OneToOneField(
                        help_text="Null if it was skipped.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.job",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firings",
                        to="employees.schedule",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("schedule", "due_at"), name="due_time_fires_once")
                ],
            },
        ),
    ]
