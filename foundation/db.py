"""What services need of both databases, and Django doesn't give."""

import json
import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import InterfaceError, InternalError, OperationalError, connection, models, transaction
from django.db.models.expressions import RawSQL
from more_itertools import chunked

from alembic_client.errors import AlembicError, TooLarge, Unavailable

logger = logging.getLogger(__name__)

# The database is down, busy, full or read-only: nothing that the request did wrong.
OUTAGES = (OperationalError, InterfaceError, InternalError)

Row = TypeVar("Row")

_KEYS_AT_ONCE = 50_000
_PAST_A_LIMIT = re.compile(r"too (complex|big|large|many SQL variables)")


def as_refusal(error: Exception) -> AlembicError:
    """Turn one of `OUTAGES` into an error for the user.

    Both databases also raise these to turn away a value that passes their limits.
    """
    if getattr(error.__cause__, "sqlstate", None) in ("54000", "54001") or _PAST_A_LIMIT.search(str(error)):
        return TooLarge("A value in this request is too long. Shorten it.")
    logger.error("The database failed: %s", error)
    return Unavailable()


def release_connection() -> None:
    """Give the connection back to the pool, before a long wait. The next query takes another."""
    if "pool" in connection.settings_dict["OPTIONS"] and not connection.in_atomic_block:
        connection.close()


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


def scan(rows: "models.QuerySet[Any, Row]", at_once: int) -> Iterator[Row]:
    """Yield any number of rows, with only so many in memory. Use it for Django's `iterator`.

    Behind PgBouncer a cursor ends with its transaction. So outside one, PostgreSQL's rows are paged by their keys.
    """
    if connection.vendor != "postgresql" or connection.in_atomic_block:
        yield from rows.iterator(at_once)
        return
    rows = rows.order_by("pk")
    keys = rows.values_list("pk", flat=True)
    page = list(keys[:_KEYS_AT_ONCE])
    while page:
        for some in chunked(page, at_once):
            yield from rows.filter(pk__in=any_of(some))
        page = list(keys.filter(pk__gt=page[-1])[:_KEYS_AT_ONCE]) if len(page) == _KEYS_AT_ONCE else []


class _NoValues(RawSQL):
    """An empty list has no type to tell PostgreSQL, and needs no query."""

    def as_sql(self, compiler: Any, connection: Any) -> NoReturn:
        raise EmptyResultSet


def any_of(values: Iterable[str] | Iterable[int]) -> RawSQL:
    """Return a subquery for `__in` that takes any number of values.

    They go as one parameter, which is also far quicker to prepare.
    """
    if not (listed := list(values)):
        return _NoValues("", [])
    if connection.vendor == "postgresql":
        kind = "bigint" if isinstance(listed[0], int) else "text"
        return RawSQL(f"SELECT unnest(%s::{kind}[])", [listed])
    return RawSQL("SELECT value FROM json_each(%s)", [orjson.dumps(listed).decode()])


class Sql(models.Func):
    """SQL with a `{name}` for each expression, for where Django takes longer over subqueries than the database."""

    def __init__(self, sql: str, output_field: "models.Field[Any, Any]", **parts: Any) -> None:
        super().__init__(*parts.values(), output_field=output_field)
        self.sql, self.names = sql, tuple(parts)

    def as_sql(self, compiler: Any, connection: Any, **_: Any) -> tuple[str, list[Any]]:  # type: ignore[override]
        parts = dict(zip(self.names, map(compiler.compile, self.get_source_expressions()), strict=True))
        parameters = [value for name in re.findall(r"{(\w+)}", self.sql) for value in parts[name][1]]
        return f"({self.sql.format(**{name: sql for name, (sql, _) in parts.items()})})", parameters


def save_changes(row: models.Model, **changes: object) -> None:
    """Set these fields and write only them, so that another process's changes to the rest stay."""
    vars(row).update(changes)
    row.save(update_fields=list(changes))


class OrderedJSONField(models.JSONField):
    """A JSON field that keeps its keys' order, for what must be sent again byte for byte.

    PostgreSQL's jsonb would reorder its keys.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value, ensure_ascii=False)
