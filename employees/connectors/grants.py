"""Where the MCP library keeps a connector's tokens: encrypted, in the database that every process shares.

The library refreshes them under a lease that it takes by `compare_and_set`, so a refresh token is sent only once.
"""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from alembic_client.errors import Conflict
from employees.connectors.models import Grant, GrantValue, McpServer
from employees.connectors.waiting import query
from foundation.db import exclusive
from foundation.vault import lock, unlock

if TYPE_CHECKING:
    from mcp.client.oauth import StoreKey, UserAuth

_SECRETS = ("access_token", "refresh_token", "id_token", "client_secret", "code_verifier")


class GrantStore:
    """The library's `OAuthStore` for one grant. Each secret that passes through is added to `secrets`."""

    def __init__(self, grant_id: int, secrets: list[str]) -> None:
        self._grant_id, self._secrets = grant_id, secrets

    async def get(self, key: "StoreKey") -> str | None:
        return await query(lambda: self.read(str(key)))

    async def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await query(lambda: self.swap(str(key), expected, value, ttl))

    def read(self, key: str) -> str | None:
        rows = GrantValue.objects.filter(grant=self._grant_id, key=key)
        row = rows.exclude(expires_at__lt=timezone.now()).first()
        return self._note_secrets(unlock(row.locked)) if row else None

    def swap(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        with exclusive("connectors"):
            if self.read(key) != expected:
                return False
            self._get_grant().values.filter(key=key).delete()
            if value is not None:
                GrantValue.objects.create(
                    grant_id=self._grant_id,
                    key=key,
                    locked=lock(self._note_secrets(value)),
                    expires_at=timezone.now() + timedelta(seconds=ttl) if ttl else None,
                )
            return True

    def read_client(self) -> dict[str, Any] | None:
        """Return the client that an admin registered with the provider, if the last sign-in used one."""
        locked = self._get_grant().locked_client
        return dict(unlock(locked)) if locked else None

    def note_refusal(self, reason: str, scopes: Iterable[str]) -> None:
        """Show admins that a sign-in is needed, and remember the scopes that it must ask for."""
        with exclusive("connectors"):
            for grant in Grant.objects.filter(pk=self._grant_id):
                grant.scopes = list(dict.fromkeys([*grant.scopes, *scopes]))[:100]
                grant.save(update_fields=["scopes"])
                McpServer.objects.filter(pk=grant.server_id).update(error=reason, needs_sign_in=True)

    def open_auth(self, url: str, client: dict[str, Any] | None) -> "UserAuth":
        """Return what signs requests. It has no way to a browser, so it fails at once if it needs a person."""
        from mcp.client.oauth import OAuthApp, RegisteredClient, ServerSettings

        self._note_secrets(json.dumps(client))
        settings = ServerSettings(client=RegisteredClient(**client) if client else None)
        return OAuthApp("Alembic", store=self, server_settings={url: settings}).auth(url, user_id="team")

    def _get_grant(self) -> Grant:
        if grant := Grant.objects.filter(pk=self._grant_id).first():
            return grant
        raise Conflict("The connector has been replaced or removed meanwhile.")

    def _note_secrets(self, value: str) -> str:
        def note(fields: dict[str, Any]) -> None:
            found = {fields[name] for name in _SECRETS if isinstance(fields.get(name), str)}
            self._secrets.extend(found.difference(self._secrets))

        json.loads(value, object_hook=note)
        return value
