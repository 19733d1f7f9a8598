"""Noticing that the search index lacks records, and adding them."""

import logging

from django.db import connection
from django.db.models import IntegerField
from django.db.models.expressions import RawSQL
from more_itertools import chunked

from alembic_client.histories.actions import FIRST_ENTRY
from alembic_client.names import ERASED
from alembic_client.text import counted
from foundation.db import exclusive
from memory import index, storage
from memory.actions import index_actions, unindex_actions
from memory.models import Record, RecordQuerySet

logger = logging.getLogger(__name__)


def is_index_behind() -> bool:
    """Return whether the search index is out of step with the records.

    Counting is quick enough for every command's start. Only if the counts differ are the records compared.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT (SELECT coalesce(sum(count), 0) FROM memory_tally) - (SELECT count(*) FROM memory_erasure)"
            f" > (SELECT count(*) FROM {index.key_table()} WHERE rowid < {FIRST_ENTRY})"
        )
        return bool(cursor.fetchone()[0]) and _unindexed().exists()


def repair_index(max_records: int | None = None) -> None:
    if not is_index_behind():
        return
    missing = list(_unindexed().values_list("pk", flat=True)[:max_records])
    logger.warning("The search index is behind. Adding %s to it.", counted(len(missing), "record"))
    for keys in chunked(missing, storage.BATCH):
        with exclusive("index"):  # The rows are locked against an erasure.
            records = _unindexed().filter(pk__in=keys).select_for_update()
            index.index_records((record.pk, record) for record in records)
            unindex_actions(record.pk for record in records)
            index_actions(Record.objects.filter(pk__in=[record.pk for record in records]))


def _unindexed() -> RecordQuerySet:
    entry = RawSQL(f"SELECT 1 FROM {index.key_table()} WHERE rowid = memory_record.id", [], IntegerField())
    return Record.objects.alias(entry=entry).filter(entry__isnull=True).exclude(text=ERASED)
