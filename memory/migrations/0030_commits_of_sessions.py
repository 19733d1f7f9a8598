"""Keep the commit that a session began at, and those that its actions made."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0029_anchors_in_the_code"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="commit",
            field=models.CharField(
                blank=True,
                db_column="first_commit",
                default="",
                help_text="The one that it began at.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="turnaction",
            name="commits",
            field=models.TextField(blank=True, default="", help_text="Those that it made, between spaces."),
        ),
    ]
