"""Permits for calls to connectors, a chat's zone, and a turn's limit of steps."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0008_spaces_and_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="zone",
            field=models.CharField(
                blank=True, help_text="Blank if it began before chats had one.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="max_steps",
            field=models.PositiveIntegerField(default=8),
        ),
        migrations.CreateModel(
            name="Permit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(help_text="Among that message's calls.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("allowed", "Allowed"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("used", "The call was begun, and is never made again"),
                            ("ended", "The call came back"),
                        ],
                        db_index=True,
                        max_length=10,
                    ),
                ),
                (
                    "terms",
                    models.CharField(
                        help_text="A digest of the connector and the tool that it is for.", max_length=64
                    ),
                ),
                ("reason", models.CharField(blank=True, help_text="Why it had to wait.", max_length=200)),
                (
                    "decided_by",
                    models.CharField(blank=True, help_text="Blank if its tool runs freely.", max_length=64),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "message",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="permits",
                        to="conversations.message",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="permits",
                        to="conversations.turn",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("message", "position"), name="permit_place")],
            },
        ),
    ]
