from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0006_drop_sightings"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="stop_detail",
            field=models.TextField(blank=True, help_text="The provider's reason for a refusal."),
        ),
    ]
