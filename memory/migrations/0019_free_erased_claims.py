from typing import Any

from django.db import migrations

# A claim that went with its turn or its original no longer keeps a later session from making it.
FREE_CLAIMS = """
    UPDATE memory_record SET claim = NULL WHERE claim IS NOT NULL AND id IN (
        SELECT record_id FROM memory_erasure WHERE reason = 'It was a copy of text that was erased.'
        OR record_id IN (
            SELECT quoting.record_id FROM memory_citation AS quoting
            JOIN memory_erasure AS turn ON turn.record_id = quoting.turn_id WHERE quoting.is_quote
        )
    )
"""


def free_claims(apps: Any, editor: Any) -> None:
    """The trigger that would refuse this is installed again after the migrations."""
    table = " ON memory_record" if editor.connection.vendor == "postgresql" else ""
    editor.execute(f"DROP TRIGGER IF EXISTS memory_record_no_update{table}")
    editor.execute(FREE_CLAIMS)


class Migration(migrations.Migration):
    dependencies = [("memory", "0018_requotes_and_rewrites")]
    operations = [migrations.RunPython(free_claims)]
