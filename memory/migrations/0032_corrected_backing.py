from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0031_authors_of_checkpoints"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="backing",
            field=models.CharField(
                help_text="Of an approval: who stands behind the claim, if the reviewer said.",
                max_length=10,
                null=True,
            ),
        ),
    ]
