"""Keep which sessions are skipped by distillation, and how often a person corrected the assistant."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0033_first_commits_of_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="corrections",
            field=models.PositiveIntegerField(
                default=0, help_text="How often a person corrected or refused."
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="skip_reason",
            field=models.CharField(
                blank=True, default="", help_text="Why it is not distilled.", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="surveyed_turns",
            field=models.PositiveIntegerField(
                default=0,
                help_text="How many turns it had when its corrections and its skip reason were found.",
            ),
        ),
    ]
