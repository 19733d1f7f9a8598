import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="price",
            name="set_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
    ]
