"""Which records wait for their vectors. An import pays nothing for this, since the embedder fills the queue itself."""

import uuid
from collections.abc import Iterable

from django.db import connection
from django.db.models import Max

from alembic_client.names import ERASED
from foundation.db import any_of, save_changes
from memory.access import memory_lock
from memory.models import Record, TurnAction
from memory.search.models import Embedding, Unembedded, Vector

_AT_ONCE = 20_000
_QUEUE = f"""
    INSERT INTO memory_unembedded (record_id, rank, at)
    SELECT id, CASE
        WHEN store = 'transcript' THEN 0 WHEN origin = 'observed' THEN 1
        WHEN EXISTS (
            SELECT 1 FROM memory_standing WHERE record_id = memory_record.id AND status <> 'approved'
        ) THEN 2 ELSE 3
    END, at FROM memory_record WHERE text <> '{ERASED}' AND id {{among}} ON CONFLICT DO NOTHING
"""


def start_with(model: str) -> None:
    """Note which model embeds from now on.

    Another model's vectors can't be compared with this one's, so they all go.
    """
    if not Embedding.objects.filter(model=model).exists():
        with memory_lock():
            if not Embedding.objects.filter(model=model).exists():
                for table in (Vector, Unembedded, Embedding):
                    table.objects.all().delete()
                Embedding.objects.create(model=model, epoch=uuid.uuid4().hex)


def take_in_news() -> None:
    """Queue new records and actions for embedding, in short steps.

    Under the lock, no earlier key can still be on its way.
    """
    for rows, mark, among in (
        (Record.objects, "last_record", "BETWEEN %s AND %s"),
        (
            TurnAction.objects,
            "last_action",
            "IN (SELECT turn_id FROM memory_action WHERE id BETWEEN %s AND %s)",
        ),
    ):
        while (state := Embedding.objects.first()) and rows.filter(pk__gt=getattr(state, mark)).exists():
            with memory_lock(), connection.cursor() as cursor:
                for state in Embedding.objects.all():
                    first = getattr(state, mark) + 1
                    last = min(rows.aggregate(last=Max("pk"))["last"], first + _AT_ONCE)
                    cursor.execute(_QUEUE.format(among=among), [first, last])
                    save_changes(state, **{mark: last})


def forget(records: Iterable[int]) -> None:
    """Delete the vectors of records that were erased, moved or changed.

    Call this inside `memory_lock`. The records that remain are embedded again.
    """
    if (keys := list(records)) and Embedding.objects.exists():
        among = any_of(keys)
        Vector.objects.filter(record__in=among).delete()
        Unembedded.objects.filter(record__in=among).delete()
        with connection.cursor() as cursor:
            cursor.execute(_QUEUE.format(among=f"IN ({among.sql})"), among.params)


def count_left() -> int:
    seen = Embedding.objects.values_list("last_record", flat=True).first() or 0
    return Unembedded.objects.count() + Record.objects.filter(pk__gt=seen).count()
