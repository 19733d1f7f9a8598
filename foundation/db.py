"""What services need of both databases, and Django doesn't give."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from django.db import InterfaceError, InternalError, OperationalError, connection, models, transaction
from django.db.models.expressions import RawSQL

# The database is down, busy, full or read-only: nothing that the request did wrong.
OUTAGES = (OperationalError, InterfaceError, InternalError)


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """A transaction that no other of the same name overlaps, in any process.

    On SQLite every transaction already holds the single write lock from its start.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(name.encode())])
        yield


def any_of(texts: Iterable[str]) -> RawSQL:
    """For `__in` with any number of strings. They go as one parameter, which is also far quicker to prepare."""
    if connection.vendor == "postgresql":
        return RawSQL("SELECT unnest(%s::text[])", [list(texts)])
    return RawSQL("SELECT value FROM json_each(%s)", [orjson.dumps(list(texts)).decode()])


def save_changes(row: models.Model, **changes: object) -> None:
    """Set these fields and write only them, so that another process's changes to the rest stay."""
    vars(row).update(changes)
    row.save(update_fields=list(changes))


class OrderedJSONField(models.JSONField):
    """For what must be sent again byte for byte. PostgreSQL's jsonb would reorder its keys."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value, ensure_ascii=False)
