"""Connectors, webhooks, and schedules with tools."""

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import foundation.db


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0008_spaces_and_projects"),
        ("jobs", "0007_borrowed_jobs"),
    ]

    operations = [
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=30, unique=True)),
                ("transport", models.CharField(help_text="stdio or http.", max_length=5)),
                (
                    "target",
                    models.CharField(help_text="Its host or program, which anyone may see.", max_length=200),
                ),
                ("locked", models.TextField(help_text="Its `Address`, encrypted.")),
                ("tools", foundation.db.OrderedJSONField(default=list, help_text="As it last listed them.")),
                (
                    "allowed",
                    models.JSONField(
                        default=dict, help_text="By a tool's name, its fingerprint when it was allowed."
                    ),
                ),
                (
                    "error",
                    models.TextField(blank=True, help_text="Why it didn't answer when it was last asked."),
                ),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("host", models.CharField(max_length=200)),
                ("locked", models.TextField(help_text="Its URL, encrypted.")),
                (
                    "digest_from",
                    models.DateTimeField(help_text="Null if it gets no weekly digest.", null=True),
                ),
            ],
        ),
        migrations.AddField(
            model_name="schedule",
            name="deliver",
            field=models.CharField(blank=True, help_text="A webhook's name.", max_length=64),
        ),
        migrations.AddField(
            model_name="schedule",
            name="max_steps",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="schedule",
            name="max_usd",
            field=models.DecimalField(decimal_places=10, max_digits=20, null=True),
        ),
        migrations.AddField(
            model_name="schedule",
            name="tools",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("webhook", models.CharField(max_length=64)),
                (
                    "until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="The end of a digest's week."
                    ),
                ),
                ("tries", models.JSONField(default=list, help_text="The time and the outcome of each.")),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="delivery", to="jobs.job"
                    ),
                ),
                (
                    "source",
                    models.OneToOneField(
                        help_text="A schedule's job. Null for a digest.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="passed_on",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
    ]
