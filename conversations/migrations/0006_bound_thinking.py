from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0005_drop_copies"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="segment",
            name="thinking_from",
        ),
        migrations.AddField(
            model_name="message",
            name="bound_to",
            field=models.CharField(
                blank=True, help_text="A digest of the request that it answered.", max_length=32
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="stop_detail",
            field=models.TextField(blank=True, help_text="The provider's reason for a refusal."),
        ),
        migrations.AlterField(
            model_name="message",
            name="is_left_out",
            field=models.BooleanField(
                default=False, help_text="Its turn was refused, so it is never sent again."
            ),
        ),
    ]
