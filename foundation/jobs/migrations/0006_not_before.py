from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_worker_heartbeat"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="not_before",
            field=models.DateTimeField(
                help_text="Queued, it waits for this time, and for no worker.", null=True
            ),
        ),
    ]
