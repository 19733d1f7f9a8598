import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("distillation", "0007_complete_old_rows"),
        ("jobs", "0008_dismissals"),
    ]

    operations = [
        migrations.CreateModel(
            name="CueRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(default=0, help_text="Its place among its job's.")),
                ("model", models.CharField(blank=True, max_length=200)),
                ("space", models.CharField(db_column="agent", max_length=64)),
                (
                    "records",
                    models.JSONField(help_text="Their keys. The model knows each by its place here, from 1."),
                ),
                ("handed_out_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True, help_text="Blank until its reply has been judged.", max_length=10
                    ),
                ),
                (
                    "cued",
                    models.PositiveIntegerField(
                        default=0, help_text="How many records got cues from its reply."
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        help_text="Null if it was handed out.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.job",
                    ),
                ),
            ],
        ),
    ]
