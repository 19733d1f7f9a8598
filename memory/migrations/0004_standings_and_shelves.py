"""Give stored records their standing, and index them by shelf."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from memory import index

FILL_STANDINGS = """
    INSERT INTO memory_standing (record_id, status, at, recorded_at)
    SELECT id, coalesce(
        (SELECT status FROM memory_event WHERE record_id = record.id ORDER BY number DESC LIMIT 1), 'pending'
    ), at, recorded_at
    FROM memory_record AS record
    WHERE (origin IN ('distilled', 'proposed') OR EXISTS (SELECT 1 FROM memory_event WHERE record_id = record.id))
    AND NOT EXISTS (SELECT 1 FROM memory_standing WHERE record_id = record.id)
"""


def rebuild_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        # Each term of a query reads all the entries that wait to be merged, which by default are 4 MB.
        editor.execute("ALTER INDEX memory_index_terms SET (gin_pending_list_limit = 256)")
    index.rebuild(
        apps.get_model("memory", "Record").objects.all()
    )  # With the terms that searches now ask for.


class Migration(migrations.Migration):
    dependencies = [("memory", "0003_standing")]
    operations = [migrations.RunPython(rebuild_index), migrations.RunSQL([FILL_STANDINGS])]
