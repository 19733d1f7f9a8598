"""Keep vectors for recall by meaning."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0012_cite_stored_claims"),
    ]

    operations = [
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(help_text="A digest of its file.", max_length=32)),
                (
                    "epoch",
                    models.CharField(help_text="Changes whenever all vectors are made anew.", max_length=32),
                ),
                (
                    "last_record",
                    models.BigIntegerField(default=0, help_text="Records up to this key have been queued."),
                ),
                ("last_action", models.BigIntegerField(default=0)),
                (
                    "holder",
                    models.CharField(blank=True, help_text="The process that is embedding.", max_length=32),
                ),
                ("held_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Unembedded",
            fields=[
                (
                    "record",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memory.record",
                    ),
                ),
                ("rank", models.PositiveSmallIntegerField(help_text="The highest goes first.")),
                ("at", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["rank", "at"], name="unembedded_in_turn")],
            },
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.PositiveSmallIntegerField(help_text="Its number.", null=True)),
                (
                    "shelf",
                    models.CharField(help_text="Stands for its space and its group of stores.", max_length=6),
                ),
                (
                    "signs",
                    models.BinaryField(
                        help_text="A bit for each number, by which the nearest are first found."
                    ),
                ),
                ("numbers", models.BinaryField(help_text="A signed byte for each.")),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memory.record"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["shelf", "id", "signs"], name="vector_on_shelf")],
            },
        ),
    ]
