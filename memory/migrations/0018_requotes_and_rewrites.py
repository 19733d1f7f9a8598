import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0007_borrowed_jobs"),
        ("memory", "0017_shares"),
    ]

    operations = [
        migrations.CreateModel(
            name="Rewrite",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("tables", models.JSONField(help_text="Those that held the text.")),
                (
                    "transaction",
                    models.BigIntegerField(
                        help_text="On PostgreSQL, one that began after the text had gone."
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("obstacle", models.TextField(blank=True, help_text="Why the last attempt failed.")),
            ],
        ),
        migrations.CreateModel(
            name="Requote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "is_open",
                    models.BooleanField(
                        help_text="Only while it is will the database let the quotes change."
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="requotes",
                        to="memory.record",
                    ),
                ),
            ],
        ),
    ]
