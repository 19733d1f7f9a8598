import hashlib
import json
from typing import Any

from django.db import models
from django.utils import timezone

from foundation.db import OrderedJSONField


class McpServer(models.Model):
    """A connector, as it was registered. An employee's file only names it."""

    name = models.CharField(max_length=30, unique=True)
    transport = models.CharField(max_length=5, help_text="stdio or http.")
    target = models.CharField(max_length=200, help_text="Its host or program, which anyone may see.")
    locked = models.TextField(help_text="Its `Address`, encrypted.")
    tools = OrderedJSONField(default=list, help_text="As it last listed them.")
    allowed = models.JSONField(
        default=dict, help_text="By a tool's name, its fingerprint when it was allowed."
    )
    error = models.TextField(blank=True, help_text="Why it didn't answer when it was last asked.")
    checked_at = models.DateTimeField(default=timezone.now)

    def allows(self, name: str) -> bool:
        return any(one["name"] == name and self.allowed.get(name) == fingerprint(one) for one in self.tools)

    def digest_terms(self, name: str) -> str:
        """Return a digest that changes when the connector is replaced, or that tool is."""
        described = [fingerprint(one) for one in self.tools if one["name"] == name]
        return hashlib.sha256(f"{self.locked} {described}".encode()).hexdigest()


def fingerprint(tool: dict[str, Any]) -> str:
    """Return a digest of all that a model is told about a tool."""
    return hashlib.sha256(
        json.dumps([tool["description"], tool["input_schema"]], sort_keys=True).encode()
    ).hexdigest()
