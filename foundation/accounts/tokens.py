import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid, NotFound, Unauthenticated
from alembic_client.names import check_name
from alembic_client.text import clean, shorten
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import Scope, Token
from foundation.accounts.people import get_person, require_present_admin
from foundation.accounts.secrets import digest, new_secret
from foundation.db import exclusive, save_changes


def create_token(
    *, actor: Actor, name: str, label: str = "", scope: Scope = Scope.FULL, employee: str = ""
) -> tuple[Token, str]:
    """Return the token's row and its secret, which is not kept."""
    if employee and scope != Scope.AGENT:
        raise Invalid("Only a token of scope 'agent' is made for one employee.")
    employee = employee and check_name(employee, field="employee")
    secret = new_secret("alb_")
    with exclusive("people"):  # Or a token made while its owner is being disabled would outlive that.
        if name.casefold() != actor.name.casefold():
            require_present_admin(actor, "create a token for someone else")
        user = get_person(name)
        if not user.is_active:
            raise Conflict(f"{user.name} is disabled. Enable them first.")
        token = user.tokens.create(
            label=shorten(clean(label), 100),
            prefix=secret[:10],
            digest=digest(secret),
            scope=scope,
            employee=employee,
            is_borrowed=actor.is_borrowed or actor.user_id not in (None, user.pk),
            makers=actor.as_makers,
        )
        audit.note(actor.name, "token", "created", f"token {token.pk} of {user.name}, with the scope {scope}")
    return token, secret


def keep_usable(secrets: Mapping[str, str]) -> dict[str, str]:
    """Return the secrets without those that have been revoked, which no page should offer to copy."""
    usable = Token.objects.filter(revoked_at=None)
    return {key: secret for key, secret in secrets.items() if usable.filter(digest=digest(secret)).exists()}


def list_tokens(*, actor: Actor) -> QuerySet[Token]:
    tokens = Token.objects.select_related("user").order_by("-id")
    return tokens if actor.is_admin else tokens.filter(user__name=actor.name)


def revoke_token(*, actor: Actor, token_id: int) -> Token:
    token = list_tokens(actor=actor).filter(pk=token_id).first()
    if token is None:
        raise NotFound(f"You have no token {token_id}. List them to see their ids.")
    if token.revoked_at is None:
        save_changes(token, revoked_at=timezone.now())
        audit.note(actor.name, "token", "revoked", f"token {token.pk} of {token.user.name}")
    return token


def authenticate_header(authorization: str, user_agent: str = "") -> Actor:
    scheme, _, secret = authorization.partition(" ")
    usable = Token.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
    token = usable.filter(digest=digest(secret.strip())).first()
    if token is None or scheme.lower() != "bearer":
        raise Unauthenticated(
            "Send a valid token as 'Authorization: Bearer TOKEN'. Make one on the API tokens page."
        )
    now = timezone.now()
    # Noting every use would make each read wait for the write lock.
    is_due = token.last_used_at is None or now - token.last_used_at > timedelta(hours=1)
    said = re.fullmatch(r"alembic/([0-9][\w.]{0,19})", user_agent, re.ASCII)
    version = said[1] if said else token.client_version
    if is_due or version != token.client_version:
        Token.objects.filter(pk=token.pk).update(last_used_at=now, client_version=version)
    return replace(
        Actor.of(token.user),
        scope=token.scope,
        employee=token.employee,
        is_borrowed=token.is_borrowed,
        lenders=tuple(token.makers) if token.is_borrowed else (),
    )
