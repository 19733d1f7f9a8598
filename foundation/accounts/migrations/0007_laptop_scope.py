"""A scope for the token of a connected laptop."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_single_sign_on"),
    ]

    operations = [
        migrations.AlterField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[
                    ("full", "Everything that you can do"),
                    ("agent", "A coding agent: read through tools, and propose"),
                    ("capture", "Only sending history"),
                    ("laptop", "A connected laptop: read, propose, send history and distil"),
                ],
                default="full",
                max_length=10,
            ),
        ),
    ]
