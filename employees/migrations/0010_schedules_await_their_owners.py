from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0009_connectors_and_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="awaits_owner",
            field=models.BooleanField(
                default=False,
                help_text="It paused itself because someone who reads less than its owner changed it.",
            ),
        ),
    ]
