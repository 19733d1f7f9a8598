from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from memory.triggers import install_triggers


def plan_for_short_queries(connection: BaseDatabaseWrapper, **_: object) -> None:
    """PostgreSQL overrates a search's cost, and would spend longer compiling it or starting helpers than running it."""
    if connection.vendor == "postgresql":
        with connection.wrap_database_errors:
            connection.connection.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        post_migrate.connect(install_triggers, sender=self)
        connection_created.connect(plan_for_short_queries)
