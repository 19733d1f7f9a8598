"""In Python a space is `space`. Its column stays `agent`, so no table changes."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0002_examples_in_their_own_project"),
        ("conversations", "0009_permits"),
        ("distillation", "0005_refused_sessions"),
        ("employees", "0009_connectors_and_webhooks"),
        ("memory", "0019_free_erased_claims"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField(
                    model_name="batch",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="batch",
                    name="space",
                    field=models.CharField(
                        blank=True,
                        db_column="agent",
                        help_text="Blank on older ones, which go by their session.",
                        max_length=64,
                    ),
                ),
                migrations.RenameField(
                    model_name="standingorder",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="standingorder",
                    name="space",
                    field=models.CharField(db_column="agent", max_length=64, unique=True),
                ),
            ],
        ),
    ]
