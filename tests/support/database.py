"""The tests' databases. One is migrated for the whole run, and all others are copies of it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from django.core.management import call_command
from django.db import connection
from django.db.backends.signals import connection_created
from filelock import FileLock

from tests.environment import DATABASE_URL, RUN_FOLDER

# The tests that concern SQL, locks, triggers or privacy, by the start of their path. They get the marker `sql`.
SQL_TESTS = (
    "tests/conversations/test_order",
    "tests/distillation/test_exactly_once",
    "tests/distillation/test_standing_orders",
    "tests/employees/test_schedules",
    "tests/foundation/test_accounts",
    "tests/foundation/test_db",
    "tests/foundation/test_jobs",
    "tests/foundation/test_ledger",
    "tests/memory/",
    "tests/sessions/test_actions",
    "tests/sessions/test_bad_input",
    "tests/sessions/test_mending",
    "tests/sessions/test_pages",
    "tests/site/test_access",
    "tests/site/test_backup",
    "tests/site/test_capacity",
    "tests/site/test_dashboard",
    "tests/site/test_demo",
    "tests/site/test_erasing",
    "tests/site/test_erasure",
    "tests/site/test_forms",
    "tests/site/test_installation",
    "tests/site/test_operations",
    "tests/site/test_released",
    "tests/site/test_schema",
    "tests/site/test_secret_scan",
    "tests/spaces/",
)
_MIGRATED = Path(RUN_FOLDER, "migrated")
_TEMPLATE = f'"{Path(RUN_FOLDER).name}"' if DATABASE_URL else str(Path(RUN_FOLDER, "template.sqlite3"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SQL_TESTS):
            item.add_marker("sql")


def pytest_unconfigure(config):
    if DATABASE_URL and _MIGRATED.exists() and not hasattr(config, "workerinput"):
        administer(DATABASE_URL, f"DROP DATABASE {_TEMPLATE} WITH (FORCE)")


def administer(url, statement):
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(statement)


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        writing.execute("PRAGMA synchronous=OFF")
        reading.backup(writing)


def _copy_database(source, target):
    if DATABASE_URL:
        administer(DATABASE_URL, f"CREATE DATABASE {target} TEMPLATE {source}")
    else:
        copy_sqlite(source, target)


@pytest.fixture(scope="session")
def template(django_test_environment, django_db_blocker):
    """The name of a database that is migrated and empty. The first process to ask makes it for all."""
    name = connection.settings_dict["NAME"] = connection.settings_dict["TEST"]["NAME"]
    with FileLock(Path(RUN_FOLDER, "template.lock")), django_db_blocker.unblock():
        if _MIGRATED.exists():
            _copy_database(_TEMPLATE, name)
        else:
            if DATABASE_URL:
                _copy_database("template0", name)
            call_command("migrate", verbosity=0, skip_checks=True)
            connection.close()
            _copy_database(name, _TEMPLATE)
            _MIGRATED.touch()
    yield _TEMPLATE
    if DATABASE_URL:
        administer(DATABASE_URL, f"DROP DATABASE {name} WITH (FORCE)")


def empty_tables():
    if DATABASE_URL:
        tables = [*connection.introspection.django_table_names(), "memory_index"]
        deletions = [f"DELETE FROM {table}" for table in tables]
        with connection.cursor() as cursor:  # No trigger fires for a replica.
            cursor.execute(";".join(["SET session_replication_role = replica", *deletions]))
    connection.close()
    if not DATABASE_URL:
        copy_sqlite(_TEMPLATE, connection.settings_dict["NAME"])


@pytest.fixture(autouse=True)
def _database(template, django_db_blocker):
    """Real commits, since jobs, threads and triggers all depend on them. Each test starts with empty tables."""
    opened = []

    def note(connection, **_):
        opened.append(connection)

    connection_created.connect(note)
    with django_db_blocker.unblock():
        yield
        if opened:
            empty_tables()
        connection.close()
    connection_created.disconnect(note)
