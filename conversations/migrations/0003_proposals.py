from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_bases_of_write_backs")]
    operations = [
        migrations.AddField(
            "turn", "proposals", models.ManyToManyField("memory.record", related_name="proposed_in")
        ),
    ]
