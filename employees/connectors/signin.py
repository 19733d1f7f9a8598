"""An admin's sign-in to a connector by OAuth. Any process can finish what another began."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from django.utils import timezone

from alembic_client.errors import Conflict, Invalid
from alembic_client.text import shorten
from employees.connectors.client import Address, find_provider
from employees.connectors.failures import explain
from employees.connectors.grants import GrantStore
from employees.connectors.models import Grant, GrantValue, McpServer
from employees.connectors.services import MANAGE, get_connector, give_grant, refresh
from employees.connectors.tools import open_address
from employees.connectors.waiting import wait_for
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_url
from foundation.db import release_connection
from foundation.vault import lock

T = TypeVar("T")
CALLBACK_PATH = "/connectors/signed-in/"
"""A hash of the provider follows it, so that one provider can't pass off another's answer."""
LIFETIME_SECONDS = 30 * 60


@dataclass(frozen=True)
class SignIn:
    url: str
    """Where the admin's browser must go."""
    provider: str
    redirect_uri: str
    state: str


def begin_sign_in(
    *, actor: Actor, name: str, callback: str, client_id: str = "", client_secret: str = ""
) -> SignIn:
    """Begin a sign-in that comes back below the address `callback`. The present one works until it is finished."""
    from mcp.client.oauth import PreRegistrationRequiredError, issuer_hash

    actor.require(Role.ADMIN, MANAGE)
    if client_secret and not client_id:
        raise Invalid("A client secret needs its client ID.", field="client_id")
    server = get_connector(name)
    address = open_address(server)
    if address.has_authorization:  # A grant would take its place, even if the sign-in were never finished.
        raise Conflict("This connector was given its own credentials. To sign in, add it again without them.")
    if not address.url or not (issuer := find_provider(address)):
        raise Conflict("This connector offers no sign-in by OAuth. Add it again with its header or variable.")
    address = replace(give_grant(server), secrets=[])
    store, redirect_uri = GrantStore(address.grant, address.secrets), f"{callback}{issuer_hash(issuer)}/"
    given = {"issuer": issuer, "client_id": client_id, "client_secret": client_secret or None}
    client = given if client_id else store.read_client()
    scopes = Grant.objects.filter(pk=address.grant).values_list("scopes", flat=True).first() or ()

    async def start() -> Any:
        try:
            return await store.open_auth(address.url, client).start_authorization(
                session_id=_identify(actor),
                redirect_uri=callback + "{issuer_hash}/",
                additional_scopes=scopes,
            )
        except PreRegistrationRequiredError:
            return None

    if not (request := _ask(address, start)):
        raise Conflict(
            f"{check_url(issuer)} doesn't let Alembic register itself. Register an app there with the redirect "
            f"address {redirect_uri} and sign in with its client ID and secret."
        )
    GrantValue.objects.filter(expires_at__lt=timezone.now()).delete()
    store.swap(_key_of(request.state), None, json.dumps(client), LIFETIME_SECONDS)
    return SignIn(request.url, check_url(request.url.partition("?")[0]), redirect_uri, request.state)


def finish_sign_in(*, actor: Actor, redirected_to: str) -> McpServer:
    """Trade the code in the address that the browser came back to for tokens. What was allowed stays allowed."""
    actor.require(Role.ADMIN, MANAGE)
    key = _key_of(read_state(redirected_to := redirected_to.strip()))
    begun = GrantValue.objects.filter(key=key, expires_at__gt=timezone.now())
    if not (server := McpServer.objects.filter(grant__values__in=begun).first()):
        raise Conflict(
            "This is not the answer to a sign-in that was begun in the last 30 minutes. Begin again."
        )
    address = replace(open_address(server), secrets=[])
    store = GrantStore(address.grant, address.secrets)
    client = json.loads(store.read(key) or "null")
    auth = store.open_auth(address.url, client)
    if not _ask(
        address, lambda: auth.finish_authorization(redirected_to, session_id=_identify(actor))
    ).repeated:
        Grant.objects.filter(pk=address.grant).update(
            locked_client=lock(client) if client else "", signed_in_by=actor.name, signed_in_at=timezone.now()
        )
        audit.note(actor.name, "connector", "signed-in", server.name)
    return refresh(server)


def read_state(redirected_to: str) -> str:
    try:
        return dict(parse_qsl(urlsplit(redirected_to).query)).get("state", "")
    except ValueError:
        return ""


def _identify(actor: Actor) -> str:
    return str(actor.user_id or actor.name)


def _key_of(state: str) -> str:
    return f"begun/{hashlib.sha256(state.encode(errors='replace')).hexdigest()}"


def _ask(address: Address, step: Callable[[], Awaitable[T]]) -> T:
    async def run() -> T:
        return await step()

    release_connection()
    try:
        return wait_for(run)
    except Exception as failure:
        raise Conflict(shorten(address.screen(str(explain(failure))), 400)) from None
