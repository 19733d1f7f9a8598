"""A whole installation as one zip: a manifest, and a JSON Lines file for each table.

It names the migrations that it was made under. A later release restores it to that schema and migrates on from there.
"""

import base64
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model
from more_itertools import chunked

from alembic_client.errors import Conflict, Invalid, NotFound
from distillation.models import StandingOrder
from employees.models import Employee
from employees.schedules.declarations import skip_missed
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import Invitation, SignInAttempt
from foundation.db import scan
from foundation.gateway.ledger import park_abandoned_calls
from foundation.jobs.models import OPEN_STATES, Job, JobState, WorkerHeartbeat
from foundation.jobs.services import end_jobs
from memory import index
from memory.actions import index_actions
from memory.models import Change, Record
from memory.provenance import changes
from memory.search.models import Embedding
from operations.database import alone, applied_migrations, migrate

FORMAT = 1
_DJANGOS_OWN = ("auth", "contenttypes", "sessions")
# What a server writes by merely running. A store with nothing else is still empty.
_TRACES = (Change, Embedding, Invitation, SignInAttempt, WorkerHeartbeat)
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_BROKEN_ROW = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, ValidationError)
_DAMAGE = (*_BROKEN_ZIP, *_BROKEN_ROW, DataError, IntegrityError)


def back_up(path: Path) -> dict[str, int]:
    """Write a backup, and return each table's number of rows.

    It is read from one snapshot, so the server may keep running.
    """
    if path.exists() and not (path.is_file() and zipfile.is_zipfile(path)):
        raise Conflict(f"{path} exists and is not a backup. Name another file.")
    if not path.parent.is_dir():
        raise NotFound(f"The folder {path.parent} does not exist. Make it, or name another file.")
    draft, counts = path.with_name(f".{path.name}.part"), {}
    try:
        private = os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")
        with (
            private,
            zipfile.ZipFile(private, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            _snapshot(),
        ):
            for model in _models(apps):
                with archive.open(f"{model._meta.db_table}.jsonl", "w", force_zip64=True) as member:
                    counts[model._meta.db_table] = 0
                    columns = {field.attname: field.column for field in model._meta.concrete_fields}
                    for values in scan(model._base_manager.order_by("pk").values_list(*columns), 100):
                        row = dict(zip(columns.values(), values, strict=True))
                        member.write(json.dumps(row, default=_as_text).encode() + b"\n")
                        counts[model._meta.db_table] += 1
            manifest = {"format": FORMAT, "migrations": sorted(applied_migrations()), "rows": counts}
            archive.writestr("manifest.json", json.dumps(manifest))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return counts


def restore(path: Path) -> dict[str, int]:
    """Restore a backup into an empty store, and return each table's number of rows.

    It runs in one transaction, schema and index included, so a restore that is cut short leaves the store
    empty.
    """
    if not path.is_file():
        raise NotFound(f"{path} does not exist. Check the path.")
    try:
        # SQLite changes a schema only with its checks off, and can't switch them inside a transaction.
        with (
            zipfile.ZipFile(path) as archive,
            alone(),
            connection.constraint_checks_disabled(),
            transaction.atomic(),
        ):
            return _restore(archive)
    except _DAMAGE:
        raise Invalid(f"{path} is not an Alembic backup, or is damaged. Nothing was restored.") from None


def _restore(archive: zipfile.ZipFile) -> dict[str, int]:
    if any(model._base_manager.exists() for model in _models(apps) if model not in _TRACES):
        raise Conflict("This store is not empty. Restore into a new ALEMBIC_HOME, or a new database.")
    manifest = json.loads(archive.read("manifest.json"))
    made_under = {(app, name) for app, name in manifest["migrations"]}
    if manifest["format"] > FORMAT or made_under - applied_migrations():
        raise Conflict("This backup was made by a newer release of Alembic. Upgrade Alembic to restore it.")
    is_older = made_under != applied_migrations()
    models = _models(_schema_as_of(made_under) if is_older else apps)
    if connection.vendor == "postgresql":  # A migration that adds a foreign key leaves it immediate.
        connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
    _load(archive, models, manifest["rows"])
    connection.check_constraints()
    if is_older:
        migrate()
    index.rebuild(Record.objects.all())
    index_actions(Record.objects.all())
    # The installation that was backed up went on with these, and may have paid for them.
    end_jobs(
        Job.objects.filter(state__in=OPEN_STATES), JobState.CANCELLED, error="It was under way at the backup."
    )
    park_abandoned_calls()
    for employee in Employee.objects.all():
        skip_missed(employee)
    changes.note_all()
    StandingOrder.objects.update(is_on=False, job=None)
    audit.note(COMMAND_LINE.name, "setting", "restored", "a backup, which undid all that came after it")
    counts: dict[str, int] = manifest["rows"]
    return counts


def _models(registry: Apps) -> list[type[Model]]:
    return [
        model
        for model in registry.get_models(include_auto_created=True)
        if model._meta.app_label not in _DJANGOS_OWN
    ]


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
        else:
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock.
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def _schema_as_of(migrations: set[tuple[str, str]]) -> Apps:
    """Make the empty store's tables those of the release that made the backup."""
    with connection.cursor() as cursor:
        cascade = " CASCADE" if connection.vendor == "postgresql" else ""
        ours = connection.introspection.django_table_names(only_existing=True)
        for table in ["memory_index", "django_migrations", *ours]:
            cursor.execute(f"DROP TABLE IF EXISTS {table}{cascade}")
    latest = {app: (app, name) for app, name in sorted(migrations)}
    registry: Apps = MigrationExecutor(connection).migrate(list(latest.values())).apps
    return registry


def _load(archive: zipfile.ZipFile, models: list[type[Model]], counts: dict[str, int]) -> None:
    traces = {model._meta.db_table for model in _TRACES}
    with connection.cursor() as cursor:
        for model in models:
            table = model._meta.db_table
            fields = {field.column: field for field in model._meta.concrete_fields}
            if table in traces:
                model._base_manager.all().delete()
            with archive.open(f"{table}.jsonl") as member:
                for lines in chunked(member, 20 if table.endswith(("chunk", "skillfile")) else 500):
                    rows: list[dict[str, Any]] = [json.loads(line) for line in lines]
                    model._base_manager.bulk_create(
                        model(**{fields[k].attname: fields[k].to_python(v) for k, v in row.items()})
                        for row in rows
                    )
            if model._base_manager.count() != counts[table]:
                raise ValueError(table)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
