"""The JSON that the API and the command line give for people and tokens."""

from typing import NotRequired

from typing_extensions import TypedDict

from alembic_client.times import format_optional_time, format_time
from foundation.accounts.models import Token, User


class PersonOut(TypedDict):
    name: str
    role: str
    active: bool
    joined: bool
    link_made_by: NotRequired[str | None]
    """Only while they have a link that works. Null if its maker was not recorded."""


class LinkOut(TypedDict):
    link: str


class TokenOut(TypedDict):
    id: int
    user: str
    label: str
    scope: str
    employee: str | None
    prefix: str
    made_by: str | None
    created_at: str
    last_used_at: str | None
    revoked_at: str | None


class NewTokenOut(TokenOut):
    token: str


def person_out(user: User) -> PersonOut:
    person: PersonOut = {
        "name": user.name,
        "role": user.role,
        "active": user.is_active,
        "joined": user.has_joined,
    }
    if link := user.open_link:
        person["link_made_by"] = link.made_by
    return person


def token_out(token: Token) -> TokenOut:
    return {
        "id": token.pk,
        "user": token.user.name,
        "label": token.label,
        "scope": token.scope,
        "employee": token.employee or None,
        "prefix": token.prefix,
        "made_by": token.made_by,
        "created_at": format_time(token.created_at),
        "last_used_at": format_optional_time(token.last_used_at),
        "revoked_at": format_optional_time(token.revoked_at),
    }


def new_token_out(token: Token, secret: str) -> NewTokenOut:
    return {**token_out(token), "token": secret}
