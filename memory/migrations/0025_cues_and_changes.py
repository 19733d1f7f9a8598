import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0009_permits"),
        ("employees", "0009_connectors_and_webhooks"),
        ("memory", "0024_drop_evidence"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "record",
                    models.BigIntegerField(
                        help_text="Its key. Null if only the projects have changed.", null=True
                    ),
                ),
                ("is_whole", models.BooleanField(default=False, help_text="Any record may have changed.")),
                (
                    "stamp",
                    models.CharField(
                        help_text="It tells this row from one of the same key in another store.", max_length=8
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="CueSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "when",
                    models.JSONField(default=dict, help_text="The cues that work once the record stands."),
                ),
                (
                    "held",
                    models.JSONField(
                        default=dict, help_text="Cues that would stop calls, and that wait for a person."
                    ),
                ),
                (
                    "is_vouched",
                    models.BooleanField(
                        default=True, help_text="False if a model added them after the review."
                    ),
                ),
                ("is_pinned", models.BooleanField(default=False)),
                ("is_current", models.BooleanField(default=True)),
                ("author", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="UseCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("use", models.CharField(max_length=10)),
                ("week", models.DateField(help_text="Its Monday.")),
                ("count", models.PositiveIntegerField()),
            ],
        ),
        migrations.RemoveField(
            model_name="codingsession",
            name="forgotten_to",
        ),
        migrations.AddField(
            model_name="exposure",
            name="at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="exposure",
            name="report",
            field=models.CharField(help_text="The laptop's id for it.", max_length=32, null=True),
        ),
        migrations.AddField(
            model_name="exposure",
            name="use",
            field=models.CharField(help_text="How it reached the agent.", max_length=10, null=True),
        ),
        migrations.AlterField(
            model_name="codingsession",
            name="told",
            field=models.JSONField(
                default=dict, help_text="What `POST /hooks` has told it. A laptop keeps that itself."
            ),
        ),
        migrations.AddIndex(
            model_name="exposure",
            index=models.Index(
                condition=models.Q(("at__isnull", False)), fields=["at"], name="exposure_oldest"
            ),
        ),
        migrations.AddConstraint(
            model_name="exposure",
            constraint=models.UniqueConstraint(
                condition=models.Q(("report__isnull", False)), fields=("report",), name="reported_once"
            ),
        ),
        migrations.AddField(
            model_name="cueset",
            name="record",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="cue_sets", to="memory.record"
            ),
        ),
        migrations.AddField(
            model_name="usecount",
            name="record",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="use_counts", to="memory.record"
            ),
        ),
        migrations.AddConstraint(
            model_name="cueset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)), fields=("record",), name="one_current_cue_set"
            ),
        ),
    ]
