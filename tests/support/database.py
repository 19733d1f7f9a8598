"""The tests' databases. One is migrated, and all others are copies of it.

A run notes which tests never reached a database, so that the run on PostgreSQL can leave them out.
"""

import sqlite3
from contextlib import closing

import psycopg
import pytest
from django.db import connection
from django.db.backends.signals import connection_created

from tests.environment import DATABASE_URL

_CACHE_KEY = "alembic/without-database"
_without_database = []


def pytest_addoption(parser):
    parser.addoption(
        "--database-tests", action="store_true", help="leave out what reached no database in the last run"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-tests"):
        without = set(config.cache.get(_CACHE_KEY, []))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in without])
        items[:] = [item for item in items if item.nodeid not in without]


def pytest_runtest_logreport(report):
    if report.when == "teardown" and ("database", False) in report.user_properties:
        _without_database.append(report.nodeid)


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "cache") and not (
        hasattr(config, "workerinput") or config.getoption("--database-tests")
    ):
        config.cache.set(_CACHE_KEY, _without_database)


def administer(url, statement):
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(statement)


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        writing.execute("PRAGMA synchronous=OFF")
        reading.backup(writing)


@pytest.fixture(scope="session")
def template(django_test_environment, django_db_blocker):
    """The name of a database that is migrated and empty."""
    with django_db_blocker.unblock():
        name = connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
        connection.close()
    template = f"{name}_template"
    if DATABASE_URL:
        administer(DATABASE_URL, f"CREATE DATABASE {template} TEMPLATE {name}")
    else:
        copy_sqlite(name, template)
    yield template
    for database in (name, template) if DATABASE_URL else ():
        administer(DATABASE_URL, f"DROP DATABASE {database} WITH (FORCE)")


@pytest.fixture(autouse=True)
def _database(request, template, django_db_blocker):
    """Real commits, since jobs, threads and triggers all depend on them. Each test starts with empty tables."""
    opened = []

    def note(connection, **_):
        opened.append(connection)

    connection_created.connect(note)
    with django_db_blocker.unblock():
        yield
        if opened and DATABASE_URL:
            tables = [*connection.introspection.django_table_names(), "memory_index"]
            with connection.cursor() as cursor:  # No trigger fires for a replica.
                cursor.execute(
                    ";".join(
                        ["SET session_replication_role = replica", *map("DELETE FROM {}".format, tables)]
                    )
                )
        connection.close()
        if opened and not DATABASE_URL:
            copy_sqlite(template, connection.settings_dict["NAME"])
    connection_created.disconnect(note)
    is_marked = request.node.get_closest_marker("postgresql") is not None
    has_own = "installation" in request.fixturenames or "Installation" in request.function.__code__.co_names
    request.node.user_properties.append(("database", bool(opened) or has_own or is_marked))
