from django.apps import AppConfig
from django.db.models.signals import post_migrate

from memory.triggers import install_triggers


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        post_migrate.connect(install_triggers, sender=self)
