import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0014_coding_sessions")]
    operations = [
        migrations.AddField(
            "event", "kind", models.CharField(db_default="plain", default="plain", max_length=12)
        ),
        migrations.AddField(
            "project",
            "merged_into",
            models.ForeignKey(
                "memory.project",
                django.db.models.deletion.SET_NULL,
                help_text="Where its page's address now leads.",
                null=True,
                related_name="+",
            ),
        ),
        migrations.AlterField(
            "projectname",
            "key",
            models.CharField(help_text="The name, with its case folded.", max_length=600),
        ),
        migrations.AddConstraint(
            "projectname", models.UniqueConstraint(fields=("key", "project"), name="project_name_once")
        ),
        migrations.AddField(
            "placement",
            "followed_session",
            models.BooleanField(help_text="Null unless a verdict chose its project.", null=True),
        ),
        migrations.AddField(
            "placement",
            "former_project",
            models.ForeignKey(
                "memory.project",
                django.db.models.deletion.PROTECT,
                null=True,
                related_name="former_placements",
            ),
        ),
        # It takes the place of Share, whose primary key was its copy.
        migrations.CreateModel(
            "Handover",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        "memory.record", django.db.models.deletion.DO_NOTHING, related_name="+"
                    ),
                ),
                (
                    "copy",
                    models.ForeignKey(
                        "memory.record", django.db.models.deletion.DO_NOTHING, related_name="shared_from"
                    ),
                ),
                (
                    "author",
                    models.CharField(
                        blank=True, help_text="Blank if a move left the copy behind.", max_length=64
                    ),
                ),
                (
                    "is_copy",
                    models.BooleanField(
                        default=True, help_text="False if that space had the same claim already."
                    ),
                ),
                (
                    "is_handover",
                    models.BooleanField(default=True, help_text="False once the share has been undone."),
                ),
            ],
        ),
    ]
