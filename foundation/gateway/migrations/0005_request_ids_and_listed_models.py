from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0004_mark_estimates"),
    ]

    operations = [
        migrations.CreateModel(
            name="ListedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(help_text="With its provider's prefix.", max_length=200, unique=True),
                ),
                ("window", models.PositiveBigIntegerField(null=True)),
                ("max_output", models.PositiveBigIntegerField(null=True)),
                ("efforts", models.JSONField(null=True)),
                ("is_active", models.BooleanField(default=True)),
            ],
        ),
        migrations.AddField(
            model_name="call",
            name="request_id",
            field=models.CharField(blank=True, help_text="The provider's, for its console.", max_length=200),
        ),
    ]
