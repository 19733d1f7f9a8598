from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0027_agents_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="cueset",
            name="is_by_model",
            field=models.BooleanField(default=False, help_text="A model wrote this row's cues."),
        ),
    ]
