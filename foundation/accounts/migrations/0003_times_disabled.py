from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_token_scope"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="times_disabled",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
