from django.db import migrations, models


def through_exposures(name: str) -> "models.ManyToManyField[models.Model, models.Model]":
    return models.ManyToManyField("memory.record", through="memory.Exposure", related_name=name)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_keep_each_thing_once")]
    operations = [
        migrations.RemoveField("turn", "key"),
        migrations.RemoveField("segment", "memory"),
        migrations.RemoveField("segment", "records"),
        migrations.RemoveField("message", "records"),
        migrations.AddField("segment", "records", through_exposures("segments")),
        migrations.AddField("message", "records", through_exposures("tool_results")),
    ]
