"""In Python a space is `space`. Its column stays `agent`, so no table changes."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0002_examples_in_their_own_project"),
        ("conversations", "0009_permits"),
        ("distillation", "0005_refused_sessions"),
        ("employees", "0009_connectors_and_webhooks"),
        ("memory", "0019_free_erased_claims"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex(
                    model_name="placement",
                    name="placement_by_space",
                ),
                migrations.RenameField(
                    model_name="placement",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="placement",
                    name="space",
                    field=models.CharField(db_column="agent", max_length=64),
                ),
                migrations.AddIndex(
                    model_name="placement",
                    index=models.Index(fields=["space", "store", "project"], name="placement_by_space"),
                ),
                migrations.RemoveIndex(
                    model_name="record",
                    name="record_newest_in_store",
                ),
                migrations.RemoveIndex(
                    model_name="record",
                    name="record_in_session",
                ),
                migrations.RemoveConstraint(
                    model_name="record",
                    name="record_id_per_agent",
                ),
                migrations.RemoveConstraint(
                    model_name="record",
                    name="turn_is_imported_once",
                ),
                migrations.RenameField(
                    model_name="record",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="record",
                    name="space",
                    field=models.CharField(db_column="agent", max_length=64),
                ),
                migrations.AddIndex(
                    model_name="record",
                    index=models.Index(fields=["space", "store", "at", "id"], name="record_newest_in_store"),
                ),
                migrations.AddIndex(
                    model_name="record",
                    index=models.Index(fields=["space", "session", "id"], name="record_in_session"),
                ),
                migrations.AddConstraint(
                    model_name="record",
                    constraint=models.UniqueConstraint(fields=("space", "ident"), name="record_id_per_agent"),
                ),
                migrations.AddConstraint(
                    model_name="record",
                    constraint=models.UniqueConstraint(
                        fields=("space", "source_key"), name="turn_is_imported_once"
                    ),
                ),
                migrations.RemoveConstraint(
                    model_name="tally",
                    name="tally_per_store",
                ),
                migrations.RenameField(
                    model_name="tally",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="tally",
                    name="space",
                    field=models.CharField(db_column="agent", max_length=64),
                ),
                migrations.AddConstraint(
                    model_name="tally",
                    constraint=models.UniqueConstraint(fields=("space", "store"), name="tally_per_store"),
                ),
                migrations.RemoveConstraint(
                    model_name="session",
                    name="session_id_per_agent",
                ),
                migrations.RenameField(
                    model_name="session",
                    old_name="agent",
                    new_name="space",
                ),
                migrations.AlterField(
                    model_name="session",
                    name="space",
                    field=models.CharField(db_column="agent", max_length=64),
                ),
                migrations.AddConstraint(
                    model_name="session",
                    constraint=models.UniqueConstraint(
                        fields=("space", "ident"), name="session_id_per_agent"
                    ),
                ),
            ],
        ),
    ]
