"""Rewriting the database's files, since deleted text stays in their free space.

It makes other work wait, so a large database is rewritten for several erasures together.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, OperationalError, connection, transaction
from django.db.models import Max
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.errors import Conflict
from alembic_client.text import shorten
from alembic_client.times import format_time
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import OUTAGES, exclusive
from foundation.jobs.kinds import Payload, Results
from foundation.jobs.lease import Lease
from foundation.jobs.models import OPEN_STATES, Job
from foundation.jobs.services import create_job, is_worker_alive, list_jobs
from memory import index
from memory.models import Rewrite

KIND = "erasure.rewrite"
SMALL_BYTES = 50 * 2**20
"""Tables of up to this size are rewritten by the erasure itself, which takes about a second."""
GATHER_FOR = timedelta(minutes=15)
WAIT_SECONDS = 10.0
"""The longest that a rewrite waits for a lock, a reader or an older transaction."""

DISK_FULL = "The disk is full. Free twice the space that the database takes up."
OLDER_TRANSACTION = "A transaction that is older than the erasure is still open on the database server."
LONG_READ = "A long read keeps it in the database's log."

# A rewrite keeps every row that some transaction may still see. One that writes counts in any database of the server.
_IS_STILL_SEEN = """
    SELECT txid_snapshot_xmin(txid_current_snapshot()) <= %(began)s OR EXISTS (
        SELECT 1 FROM (
            SELECT backend_xmin FROM pg_stat_activity
            WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
            UNION ALL SELECT xmin FROM pg_replication_slots
        ) AS held (oldest) WHERE age(oldest) >= age((%(began)s::bigint %% 4294967296)::text::xid)
    )
"""
_OWNS_DATABASE = "SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()"
_SAMPLED_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod) FROM pg_stats JOIN pg_attribute USING (attname)
    WHERE schemaname = current_schema() AND tablename = %(table)s AND attrelid = %(table)s::regclass
    AND attstorage <> 'p'
"""


class PendingRewrite(TypedDict):
    due_at: str
    obstacle: str
    """Why the last attempt failed, if there was one."""


def note_rewrite(job: Job, tables: Collection[str]) -> None:
    """Note that these tables' files held an erasure's text. Call it in the transaction that deletes the last of it."""
    fields = {"tables": sorted(tables), "transaction": 0, "due_at": timezone.now()}
    Rewrite.objects.update_or_create(job=job, defaults=fields)


def rewrite_or_postpone(job: Job) -> None:
    """Rewrite the files as an erasure's last step, unless they are large and a worker can do it later."""
    own = Rewrite.objects.filter(job=job)
    if (rewrite := own.first()) is None:
        return
    if is_worker_alive() and _measure(rewrite.tables) > SMALL_BYTES:
        own.update(due_at=timezone.now() + GATHER_FOR)
    else:
        rewrite_files(patience=WAIT_SECONDS)


def start_due_rewrite() -> None:
    """Queue one job for all the erasures that wait, once the first of them is due."""
    due = Rewrite.objects.filter(due_at__lte=timezone.now()).exclude(job__state__in=OPEN_STATES)
    if not due.exists():
        return
    if _is_still_seen(min(due.values_list("transaction", flat=True), default=0)):
        due.exclude(obstacle=OLDER_TRANSACTION).update(obstacle=OLDER_TRANSACTION)
        return
    with exclusive(KIND):
        if not list_jobs(COMMAND_LINE).filter(kind=KIND, state__in=OPEN_STATES).exists():
            title = "Rewrite the database's files without erased text"
            create_job(actor=COMMAND_LINE, kind=KIND, title=title, params=Payload())


def perform(lease: Lease, _: Payload) -> Mapping[str, object]:
    lease.renew(note="Rewriting the database's files.")
    waiting = Rewrite.objects.count()
    if obstacle := rewrite_files(patience=WAIT_SECONDS):
        raise Conflict(
            f"Erased text may still be in the database's files. {obstacle} It will be tried again."
        )
    return {"erasures": waiting}


def rewrite_files(*, patience: float) -> str:
    """Rewrite the files for every erasure that waits. Return what is in the way, or "" if none waits any more."""
    keys = list(Rewrite.objects.values_list("pk", flat=True))
    waiting = Rewrite.objects.filter(pk__in=keys)
    try:
        obstacle = (
            _rewrite_postgresql(keys, patience)
            if connection.vendor == "postgresql"
            else _rewrite_sqlite(keys)
        )
    except OUTAGES as error:
        obstacle = DISK_FULL if is_disk_full(error) else f"The database said: {shorten(str(error), 200)}."
    # The sweeper sees for itself when an older transaction has ended.
    delay = timedelta(0) if obstacle == OLDER_TRANSACTION else GATHER_FOR
    with suppress(*OUTAGES):  # A full disk may refuse this too. The rows stay as they are, and due.
        waiting.update(obstacle=obstacle, due_at=timezone.now() + delay)
    return obstacle


def fill_results(results: Results) -> Results:
    """Add `rewrite` to the reports of the erasures whose text may still be in the files."""
    filled: dict[int, Mapping[str, Any]] = {}
    for one in Rewrite.objects.filter(job__in=list(results)):
        pending = PendingRewrite(due_at=format_time(one.due_at), obstacle=one.obstacle)
        filled[one.pk] = {**results[one.pk], "rewrite": pending}
    return filled


def is_disk_full(error: Exception) -> bool:
    cause = error.__cause__
    return (
        getattr(cause, "sqlstate", "") == "53100" or getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL"
    )


def _measure(tables: Collection[str]) -> int:
    """Return the size in bytes of what a rewrite of these tables would copy."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::text[]) AS name", [list(tables)]
            )
        else:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(cursor.fetchone()[0])


def _rewrite_sqlite(keys: list[int]) -> str:
    """Rewrite SQLite's one file whole."""
    if not keys:
        return ""
    try:
        index.compact()
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    finally:
        is_log_empty = _empty_log()  # After a failure too, since the log may be what fills the disk.
    if not is_log_empty:
        return LONG_READ
    Rewrite.objects.filter(pk__in=keys).delete()
    return ""


def _empty_log() -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout = 500")  # Writers wait while a checkpoint waits for readers.
        try:
            while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.5)
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {connection.settings_dict['OPTIONS']['timeout'] * 1000}")
    return True


def _rewrite_postgresql(keys: list[int], patience: float) -> str:
    waiting = Rewrite.objects.filter(pk__in=keys)
    _renew_statistics(list(waiting.filter(transaction=0)))
    deadline = time.monotonic() + patience
    while (
        _is_still_seen(waiting.aggregate(last=Max("transaction"))["last"] or 0)
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    ready = [one for one in waiting.all() if not _is_still_seen(one.transaction)]
    if ready:
        with connection.cursor() as cursor:
            cursor.execute(_OWNS_DATABASE)
            samples = ["pg_statistic"] if cursor.fetchone()[0] else []
            for table in [*sorted({table for one in ready for table in one.tables}), *samples]:
                _rewrite_table(table)
            with suppress(DatabaseError):  # It needs a privilege. The next one comes within minutes anyway.
                cursor.execute("CHECKPOINT")
        waiting.filter(pk__in=[one.pk for one in ready]).delete()
    return OLDER_TRANSACTION if waiting.exists() else ""


def _rewrite_table(table: str) -> None:
    """Rewrite a table as soon as nobody uses it. Every reader would queue behind a rewrite that waited for its lock."""
    deadline = time.monotonic() + WAIT_SECONDS
    with connection.cursor() as cursor:

        def find_file() -> object:
            return cursor.execute("SELECT pg_relation_filenode(%s)", [table]).fetchone()

        old = find_file()
        while True:
            cursor.execute(f"VACUUM (FULL, SKIP_LOCKED) {connection.ops.quote_name(table)}")
            if find_file() != old:
                return
            if time.monotonic() > deadline:
                raise OperationalError(f"the table {table} stays locked, or belongs to another user")
            time.sleep(0.02)


def _renew_statistics(rewrites: list[Rewrite]) -> None:
    """Replace the sample values that PostgreSQL keeps of the tables, and note a transaction that follows that."""
    if not rewrites:
        return
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for table in sorted({table for one in rewrites for table in one.tables}):
            cursor.execute(f"ANALYZE {quote(table)}")
            cursor.execute(f"SELECT 1 FROM {quote(table)} LIMIT 1")
            if cursor.fetchone():
                continue
            # ANALYZE leaves an empty table's samples. Giving a column its own type drops them.
            cursor.execute(_SAMPLED_COLUMNS, {"table": table})
            for column, kind in cursor.fetchall():
                with transaction.atomic():
                    cursor.execute(f"SET LOCAL lock_timeout = {int(WAIT_SECONDS * 1000)}")
                    cursor.execute(f"ALTER TABLE {quote(table)} ALTER {quote(column)} TYPE {kind}")
        cursor.execute("SELECT txid_current()")
        Rewrite.objects.filter(pk__in=[one.pk for one in rewrites]).update(transaction=cursor.fetchone()[0])


def _is_still_seen(began: int) -> bool:
    """Whether PostgreSQL still keeps rows that were deleted before this transaction. 0 stands for none."""
    if connection.vendor != "postgresql" or not began:
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT txid_snapshot_xmax(txid_current_snapshot())")
        if began > cursor.fetchone()[0]:  # It came in a backup from another server.
            return False
        cursor.execute(_IS_STILL_SEEN, {"began": began})
        return bool(cursor.fetchone()[0])
