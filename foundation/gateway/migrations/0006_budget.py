"""The overall budget, as an admin set it."""

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0005_request_ids_and_listed_models"),
    ]

    operations = [
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "monthly_usd",
                    models.DecimalField(
                        decimal_places=10, help_text="Null goes back to that.", max_digits=20, null=True
                    ),
                ),
                ("author", models.CharField(max_length=64)),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
