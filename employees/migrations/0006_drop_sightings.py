import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("employees", "0005_fill_skills_and_blocks"),
        ("conversations", "0004_keep_each_thing_once"),
    ]
    operations = [
        migrations.AlterField(
            "run",
            "key",
            models.UUIDField(default=uuid.uuid4, unique=True, help_text="It names the write-back."),
        ),
        migrations.RemoveField("run", "records"),
        migrations.DeleteModel("Sighting"),
        migrations.AddField(
            "run",
            "records",
            models.ManyToManyField("memory.record", through="memory.Exposure", related_name="runs"),
        ),
    ]
