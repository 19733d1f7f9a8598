import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_pulse_and_idempotency"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="is_private",
            field=models.BooleanField(default=False, help_text="Only the person who started it may see it."),
        ),
        migrations.AddField(
            model_name="rememberedrequest",
            name="at",
            field=models.DateTimeField(db_index=True, default=django.utils.timezone.now),
        ),
    ]
