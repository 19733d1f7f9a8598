import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=200, unique=True)),
                ("input", models.DecimalField(decimal_places=6, max_digits=14)),
                ("output", models.DecimalField(decimal_places=6, max_digits=14)),
                ("cache_read", models.DecimalField(decimal_places=6, max_digits=14)),
                ("cache_write", models.DecimalField(decimal_places=6, max_digits=14)),
                ("author", models.CharField(max_length=64)),
                ("set_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("step", models.CharField(help_text="Which of its job's calls this is.", max_length=100)),
                ("purpose", models.CharField(max_length=30)),
                ("employee", models.CharField(blank=True, max_length=64)),
                ("model", models.CharField(max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reserved", "In flight"),
                            ("settled", "Settled"),
                            ("released", "Not billed"),
                            ("unknown", "May have been billed"),
                        ],
                        db_index=True,
                        default="reserved",
                        max_length=10,
                    ),
                ),
                ("reserved_usd", models.DecimalField(decimal_places=10, max_digits=20)),
                (
                    "charged_usd",
                    models.DecimalField(
                        decimal_places=10,
                        help_text="The reservation, until the true cost is known.",
                        max_digits=20,
                    ),
                ),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cache_read_input_tokens", models.BigIntegerField(null=True)),
                ("cache_creation_input_tokens", models.BigIntegerField(null=True)),
                ("response", models.JSONField(null=True)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="jobs.job"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "released"), _negated=True),
                        fields=("job", "step"),
                        name="step_is_billed_once",
                    )
                ],
            },
        ),
    ]
