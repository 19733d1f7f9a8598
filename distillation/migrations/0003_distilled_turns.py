"""Note on each session how many of its turns a model has read."""

from django.db import migrations

COUNT_TURNS = """
    UPDATE memory_session SET distilled_turns = answered.turns FROM (
        SELECT session.id, count(DISTINCT span.turn) AS turns
        FROM agent_sessions_batch AS batch
        JOIN agent_sessions_sentspan AS span ON span.batch_id = batch.id
        JOIN memory_session AS session ON session.ident = batch.session AND batch.agent IN ('', session.agent)
        WHERE batch.outcome IN ('answered', 'nothing') GROUP BY session.id
    ) AS answered WHERE answered.id = memory_session.id
"""


class Migration(migrations.Migration):
    dependencies = [("distillation", "0002_spaces_and_projects"), ("memory", "0010_actions")]
    operations = [migrations.RunSQL([COUNT_TURNS], migrations.RunSQL.noop)]
