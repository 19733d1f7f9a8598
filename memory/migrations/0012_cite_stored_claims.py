"""Give the claims that are stored their citations."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

CITE = """
    INSERT INTO memory_citation (record_id, turn_id, is_quote, is_outdated)
    SELECT claim.id, turn.id, true, false FROM memory_record AS claim
    JOIN memory_record AS turn ON turn.agent = claim.agent AND turn.ident = {source} AND turn.store = 'transcript'
    WHERE claim.origin = 'distilled' AND claim.id NOT IN (SELECT copy_id FROM memory_share)
"""
CITE_EVIDENCE = """
    INSERT INTO memory_citation (record_id, turn_id, is_quote, is_outdated)
    SELECT record_id, turn_id, false, false FROM memory_evidence WHERE true ON CONFLICT DO NOTHING
"""
# A reviewer's wording held no quote, but it stands on the turn that its claim quoted.
CITE_WORDINGS = """
    INSERT INTO memory_citation (record_id, turn_id, is_quote, is_outdated)
    SELECT wording.id, cited.turn_id, false, false FROM memory_citation AS cited
    JOIN memory_event AS edit ON edit.record_id = cited.record_id AND edit.reason = 'Edited in review.'
    JOIN memory_record AS claim ON claim.id = cited.record_id
    JOIN memory_record AS wording ON wording.agent = claim.agent AND wording.ident = edit.successor
    WHERE true ON CONFLICT DO NOTHING
"""
OUTDATE = """
    UPDATE memory_citation SET is_outdated = true WHERE record_id IN (
        SELECT record_id FROM memory_event AS ending WHERE status IN ('retracted', 'superseded')
        AND reason NOT IN ('Edited in review.', 'The edit was undone.')
        AND number = (SELECT max(number) FROM memory_event WHERE record_id = ending.record_id)
    )
"""


def cite(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    is_sqlite = editor.connection.vendor == "sqlite"
    source = "json_extract(claim.data, '$.source')" if is_sqlite else "claim.data ->> 'source'"
    for statement in (CITE.format(source=source), CITE_EVIDENCE, CITE_WORDINGS, OUTDATE):
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memory", "0011_citations")]
    operations = [migrations.RunPython(cite, migrations.RunPython.noop)]
