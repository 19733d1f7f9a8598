import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.CharField(max_length=64)),
                ("ident", models.CharField(help_text="The `id` that users see.", max_length=255)),
                ("store", models.CharField(max_length=10)),
                ("origin", models.CharField(max_length=10)),
                ("at", models.DateTimeField()),
                (
                    "text",
                    models.TextField(help_text="The store's main field: the fact, the decision, and so on."),
                ),
                ("data", models.JSONField(default=dict, help_text="The store's other fields.")),
                ("confidence", models.FloatField(null=True)),
                ("session", models.CharField(blank=True, max_length=255)),
                (
                    "source_key",
                    models.CharField(
                        help_text="What identifies an imported turn in its source.", max_length=255, null=True
                    ),
                ),
                ("author", models.CharField(max_length=64)),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "claim",
                    models.CharField(
                        help_text="Equal for facts that say the same.", max_length=16, null=True
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["agent", "store", "at", "id"], name="record_newest_in_store"),
                    models.Index(fields=["at", "id"], name="record_newest"),
                    models.Index(fields=["agent", "session"], name="record_in_session"),
                    models.Index(fields=["origin", "agent"], name="record_by_origin"),
                    models.Index(
                        condition=models.Q(("claim__isnull", False)), fields=["claim"], name="record_by_claim"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "ident"), name="record_id_per_agent"),
                    models.UniqueConstraint(fields=("agent", "source_key"), name="turn_is_imported_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("store__in", ["episodic", "semantic", "procedural", "decision", "transcript"])
                        ),
                        name="record_store",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("origin__in", ["written", "imported", "observed", "distilled", "proposed"])
                        ),
                        name="record_origin",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("origin__in", ["distilled", "proposed"]), _negated=True),
                            models.Q(("confidence__isnull", False), ("confidence__lte", 0.5)),
                            _connector="OR",
                        ),
                        name="interpretation_stays_uncertain",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                (
                    "record",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="erasure",
                        to="memory.record",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="comments",
                        to="memory.record",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.CharField(max_length=64)),
                ("ident", models.CharField(max_length=255)),
                ("turns", models.PositiveIntegerField(default=0)),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField()),
                (
                    "source",
                    models.CharField(
                        blank=True, help_text="The format that it was imported from.", max_length=30
                    ),
                ),
                ("title", models.TextField(blank=True)),
                ("project", models.TextField(blank=True)),
                ("model", models.TextField(blank=True)),
                (
                    "parent",
                    models.TextField(blank=True, help_text="The id of the session that it was forked from."),
                ),
                ("is_example", models.BooleanField(default=False)),
                ("is_erased", models.BooleanField(default=False, help_text="No import adds to it again.")),
            ],
            options={
                "indexes": [models.Index(fields=["ended_at", "id"], name="session_newest")],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "ident"), name="session_id_per_agent")
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent", models.CharField(max_length=64)),
                ("store", models.CharField(max_length=10)),
                ("count", models.BigIntegerField(default=0)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("agent", "store"), name="tally_per_store")],
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("model", models.CharField(max_length=200)),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="evidence",
                        to="memory.record",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memory.record"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("record", "turn"), name="turn_is_evidence_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(help_text="Its place in the record's history, from 0."),
                ),
                ("status", models.CharField(db_index=True, max_length=10)),
                ("author", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField(blank=True)),
                ("successor", models.CharField(blank=True, db_index=True, max_length=255)),
                (
                    "record",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="memory.record",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [models.UniqueConstraint(fields=("record", "number"), name="event_place")],
            },
        ),
    ]
