import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0002_price_time"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="corrects",
            field=models.ForeignKey(
                help_text="This row charges the difference.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="corrections",
                to="gateway.call",
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="is_estimate",
            field=models.BooleanField(
                default=False, help_text="Charged its highest cost, for want of the true one."
            ),
        ),
    ]
