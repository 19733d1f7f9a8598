from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0009_permits"),
    ]

    operations = [
        migrations.AlterField(
            model_name="permit",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("allowed", "Allowed"),
                    ("denied", "Denied"),
                    ("expired", "Expired"),
                    ("used", "The call was begun, and is never made again"),
                    ("ended", "The call came back"),
                    ("failed", "The call came back with an error"),
                ],
                db_index=True,
                max_length=10,
            ),
        ),
    ]
