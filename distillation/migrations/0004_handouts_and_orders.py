"""Requests that coding agents take, and standing orders."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("distillation", "0003_distilled_turns"),
        ("jobs", "0007_borrowed_jobs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="handed_out_at",
            field=models.DateTimeField(help_text="When a coding agent last took it.", null=True),
        ),
        migrations.AddField(
            model_name="batch",
            name="submitter",
            field=models.CharField(
                blank=True,
                default="",
                help_text="Who handed in its reply. The model is their word.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="sentspan",
            name="is_context",
            field=models.BooleanField(
                default=False, help_text="Another batch has it. This one only repeats it."
            ),
        ),
        migrations.AlterField(
            model_name="batch",
            name="job",
            field=models.ForeignKey(
                help_text="Null where no call is paid for.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="jobs.job",
            ),
        ),
        migrations.CreateModel(
            name="StandingOrder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.CharField(max_length=64, unique=True)),
                ("is_on", models.BooleanField()),
                ("model", models.CharField(max_length=200)),
                ("monthly_usd", models.DecimalField(decimal_places=10, max_digits=20)),
                ("is_borrowed", models.BooleanField(default=False)),
                (
                    "tried",
                    models.JSONField(
                        default=dict,
                        help_text="By key, the unfinished sessions that it has been through, and their sizes then.",
                    ),
                ),
                ("stopped_until", models.DateTimeField(null=True)),
                ("note", models.TextField(blank=True, help_text="Why it has stopped.")),
                (
                    "job",
                    models.ForeignKey(
                        help_text="Its latest.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Null for the command line.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
