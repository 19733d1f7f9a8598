from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="employee",
            field=models.CharField(
                blank=True, help_text="The only one that an agent's token opens.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[
                    ("full", "Everything that you can do"),
                    ("agent", "A coding agent: read through tools, and propose"),
                    ("capture", "Only sending history"),
                ],
                default="full",
                max_length=10,
            ),
        ),
    ]
