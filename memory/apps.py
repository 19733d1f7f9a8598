from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from memory.triggers import install_triggers


def plan_for_short_queries(connection: BaseDatabaseWrapper, **_: object) -> None:
    if connection.vendor == "postgresql":
        from foundation.postgresql import ShortQueryCursor

        connection.connection.cursor_factory = ShortQueryCursor


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        post_migrate.connect(install_triggers, sender=self)
        connection_created.connect(plan_for_short_queries)
