import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import foundation.db


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("employees", "0001_initial"),
        ("jobs", "0001_initial"),
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ident", models.CharField(help_text="The same for life.", max_length=12, unique=True)),
                ("title", models.CharField(max_length=100)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "anchor_tokens",
                    models.BigIntegerField(
                        help_text="The context's size as it was last reported.", null=True
                    ),
                ),
                (
                    "anchor_message",
                    models.PositiveIntegerField(default=0, help_text="The number of that reply."),
                ),
                (
                    "is_on_trial",
                    models.BooleanField(
                        default=False, help_text="The next report tells whether a compaction helped."
                    ),
                ),
                ("futile_passes", models.PositiveIntegerField(default=0)),
                (
                    "wait_until",
                    models.DateTimeField(help_text="No automatic compaction before this.", null=True),
                ),
                ("warning", models.TextField(blank=True)),
                (
                    "employee",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to="employees.employee",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="A form sent twice gives one turn.", unique=True
                    ),
                ),
                ("text", models.TextField()),
                ("max_cost_usd", models.DecimalField(decimal_places=10, max_digits=20, null=True)),
                ("stop_reason", models.CharField(blank=True, max_length=60)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="turns",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "episode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="chat_turns",
                        to="memory.record",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="chat_turn", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("system", models.TextField()),
                ("tools", foundation.db.OrderedJSONField()),
                ("plugin_texts", models.JSONField(default=dict, help_text="Each section's last good text.")),
                (
                    "memory",
                    models.JSONField(
                        default=list, help_text="The key and the line of each record in the prompt."
                    ),
                ),
                (
                    "first_message",
                    models.PositiveIntegerField(default=0, help_text="Earlier ones are archived."),
                ),
                (
                    "thinking_from",
                    models.PositiveIntegerField(
                        default=0, help_text="Earlier thinking was signed for another prompt."
                    ),
                ),
                (
                    "struck",
                    models.JSONField(
                        default=list, help_text="The numbers of tool results that are no longer sent."
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                ("own_words", models.JSONField(default=list)),
                ("identifiers", models.JSONField(default=list)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("start", "The conversation began"),
                            ("asked", "Someone sent /compress"),
                            ("full", "The context reached its trigger"),
                            ("too_long", "The provider said that the request was too long"),
                            ("withdrawn", "A record that it held was withdrawn or unbound"),
                        ],
                        default="start",
                        max_length=10,
                    ),
                ),
                ("topic", models.TextField(blank=True)),
                ("tokens_before", models.BigIntegerField(default=0)),
                ("tokens_after", models.BigIntegerField(default=0)),
                ("cost_usd", models.DecimalField(decimal_places=10, default=0, max_digits=20)),
                ("drifted", models.BooleanField(default=False)),
                ("notes", models.JSONField(default=list)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="segments",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "previous",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="conversations.segment",
                    ),
                ),
                ("records", models.ManyToManyField(related_name="segments", to="memory.record")),
                (
                    "turn",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="compactions",
                        to="conversations.turn",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [
                    models.UniqueConstraint(fields=("conversation", "number"), name="segment_place")
                ],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("role", models.CharField(help_text="user, assistant, or tool for results.", max_length=10)),
                ("blocks", foundation.db.OrderedJSONField()),
                ("terms", models.TextField(blank=True, help_text="For `conversation_search`.")),
                (
                    "is_left_out",
                    models.BooleanField(default=False, help_text="Refused unanswered, so never sent again."),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "records",
                    models.ManyToManyField(
                        help_text="Those that it shows.", related_name="tool_results", to="memory.record"
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="conversations.turn",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [
                    models.UniqueConstraint(fields=("conversation", "number"), name="message_place")
                ],
            },
        ),
    ]
