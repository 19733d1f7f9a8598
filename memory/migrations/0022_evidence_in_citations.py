from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0021_session_folder")]
    operations = [
        migrations.AlterModelOptions("citation", {"ordering": ["id"]}),
        migrations.AddField(
            "citation",
            "start",
            models.PositiveIntegerField(null=True, help_text="Of evidence, where it starts in the turn."),
        ),
        migrations.AddField("citation", "end", models.PositiveIntegerField(null=True)),
        migrations.AddField(
            "citation",
            "model",
            models.CharField(max_length=200, null=True, help_text="The model that found the evidence."),
        ),
        migrations.AddField(
            "event",
            "verdict_at",
            models.DateTimeField(null=True, help_text="That of the verdict it is part of, if not its own."),
        ),
    ]
