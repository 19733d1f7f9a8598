"""Keeping the database ready, so that no command needs a set-up step."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from alembic_client.errors import Conflict
from foundation.db import exclusive

POOL_SIZE = 16


def needs_migrating() -> bool:
    """Return whether any migration has yet to be applied.

    It compares file names with the table, which is far quicker than loading Django's migration graph.
    """
    shipped = {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path).glob("migrations/0*.py")
    }
    applied = applied_migrations()
    if applied - shipped:
        raise Conflict("This database was written by a newer release of Alembic. Upgrade Alembic to open it.")
    return bool(shipped - applied)


def migrate_if_needed() -> None:
    if needs_migrating():
        with alone():
            migrate()


def migrate() -> None:
    """Apply the migrations that are missing, inside `alone`."""
    if connection.vendor == "postgresql":  # It alters no table that has checks waiting.
        connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def pool_connections() -> None:
    """Turn on connection pooling, for a server or a worker on PostgreSQL.

    A command connects directly, so that a failure names its cause.
    """
    if connection.vendor == "postgresql":
        connection.close()
        # A short `reconnect_timeout` keeps the pool's backoff from outlasting a restart of the database.
        pool = {"min_size": 1, "max_size": POOL_SIZE, "timeout": 20, "reconnect_timeout": 2}
        connection.settings_dict["OPTIONS"]["pool"] = pool
        connection.settings_dict["CONN_HEALTH_CHECKS"] = True


def applied_migrations() -> set[tuple[str, str]]:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            return set(cursor.fetchall())
    except DatabaseError:  # A new database. Any other fault shows again when it is migrated.
        return set()


@contextmanager
def alone() -> Iterator[None]:
    """Hold a lock, so that no other process changes the schema meanwhile.

    On PostgreSQL it is a transaction's, which a crash releases and PgBouncer keeps on one connection.
    """
    if connection.vendor == "postgresql":
        with exclusive("migrate"):
            yield
    else:
        from filelock import FileLock

        with FileLock(settings.HOME / "migrate.lock"):
            yield
