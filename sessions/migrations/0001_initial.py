import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("session", models.CharField(max_length=255)),
                (
                    "outcome",
                    models.CharField(
                        blank=True, help_text="Blank until its reply has been judged.", max_length=10
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        help_text="Null for the demo's example.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("text", models.TextField()),
                ("key", models.CharField(db_index=True, max_length=16)),
                ("quote", models.TextField()),
                ("data", models.JSONField()),
                ("turn", models.CharField(blank=True, max_length=32)),
                ("start", models.PositiveIntegerField()),
                (
                    "reason",
                    models.CharField(
                        blank=True, help_text="Why it was dropped. Blank if it was kept.", max_length=30
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="agent_sessions.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReadFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.CharField(max_length=64)),
                (
                    "digest",
                    models.CharField(help_text="Of its bytes, behind the readers' version.", max_length=40),
                ),
                ("outcome", models.JSONField(help_text="Its counts and problems. None of its text.")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "digest"), name="file_is_read_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="SentSpan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "turn",
                    models.CharField(
                        db_index=True, help_text="A digest: the turn may not be stored yet.", max_length=32
                    ),
                ),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spans",
                        to="agent_sessions.batch",
                    ),
                ),
            ],
        ),
    ]
