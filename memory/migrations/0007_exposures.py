from django.db import migrations, models


def viewer(to: str) -> "models.ForeignKey[models.Model | None]":
    return models.ForeignKey(to, models.CASCADE, null=True, related_name="exposures")


class Migration(migrations.Migration):
    dependencies = [("memory", "0006_current_status")]
    operations = [
        migrations.CreateModel(
            name="Exposure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record", models.ForeignKey("memory.record", models.DO_NOTHING, related_name="exposures")),
                ("run", viewer("employees.run")),
                ("segment", viewer("conversations.segment")),
                ("message", viewer("conversations.message")),
                (
                    "line",
                    models.PositiveIntegerField(
                        null=True, help_text="Which line of the system prompt it is, from 0."
                    ),
                ),
            ],
            options={"ordering": ["id"]},
        ),
    ]
