"""Keep whose session it was, and the commits that name its checkpoints."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0030_commits_of_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="person",
            field=models.TextField(
                blank=True, default="", help_text="Whose session it was, where its source says."
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="commits",
            field=models.TextField(
                blank=True, default="", help_text="Those that name its checkpoints, between spaces."
            ),
        ),
    ]
