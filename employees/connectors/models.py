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
    needs_sign_in = models.BooleanField(default=False, help_text="Whether only a sign-in mends that error.")
    checked_at = models.DateTimeField(default=timezone.now)

    def allows(self, name: str) -> bool:
        return any(one["name"] == name and self.allowed.get(name) == fingerprint(one) for one in self.tools)

    def digest_terms(self, name: str) -> str:
        """Return a digest that changes when the connector is replaced, or that tool is."""
        described = [fingerprint(one) for one in self.tools if one["name"] == name]
        return hashlib.sha256(f"{self.locked} {described}".encode()).hexdigest()


class Grant(models.Model):
    """A connector's sign-in by OAuth. It is apart from the connector's terms, so that a new one voids no permit."""

    server = models.OneToOneField(McpServer, models.CASCADE, related_name="grant")
    locked_client = models.TextField(blank=True, help_text="A client that an admin registered, encrypted.")
    scopes = models.JSONField(default=list, help_text="Those that the connector has asked for in a call.")
    signed_in_by = models.CharField(max_length=150, blank=True)
    signed_in_at = models.DateTimeField(null=True)


class GrantValue(models.Model):
    """A grant's tokens with their expiry and endpoints, its registration, or a sign-in that is under way."""

    grant = models.ForeignKey(Grant, models.CASCADE, related_name="values")
    key = models.CharField(max_length=128)
    locked = models.TextField()
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["grant", "key"], name="one_value_a_key"),)


def fingerprint(tool: dict[str, Any]) -> str:
    """Return a digest of all that a model is told about a tool."""
    return hashlib.sha256(
        json.dumps([tool["description"], tool["input_schema"]], sort_keys=True).encode()
    ).hexdigest()
