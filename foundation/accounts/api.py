from django.http import HttpRequest
from ninja import Query, Router, Status

from alembic_client import __version__
from foundation.accounts import people, tokens
from foundation.accounts.models import Role, Scope
from foundation.accounts.shapes import (
    LinkOut,
    NewTokenOut,
    PersonOut,
    TokenOut,
    new_token_out,
    person_out,
    token_out,
)
from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import absolute_url, actor_of

router = Router(tags=["people"])
router.add_router("", "foundation.accounts.sso.api.router")


class AccessIn(Strict):
    role: Role | None = None
    active: bool | None = None


class TokenIn(Strict):
    name: Text | None = None
    label: Text = ""
    scope: Scope = Scope.FULL
    employee: Text = ""


class MeOut(PersonOut):
    version: str


@router.get("/me", response=MeOut)
def show_me(request: HttpRequest) -> MeOut:
    """The token's owner, and the server's version."""
    return {**person_out(people.get_person(actor_of(request).name)), "version": __version__}


@router.patch("/users/{name}", response=PersonOut)
def change_user(request: HttpRequest, name: str, body: AccessIn) -> PersonOut:
    return person_out(people.change_person(actor=actor_of(request), name=name, **body.model_dump()))


@router.post("/users/{name}/link", response={201: LinkOut})
def renew_link(request: HttpRequest, name: str) -> Status[LinkOut]:
    return Status(201, {"link": absolute_url(request, people.renew_link(actor=actor_of(request), name=name))})


@router.get("/tokens", response=Listing[TokenOut])
def list_tokens(request: HttpRequest, paging: Query[Paging]) -> Listing[TokenOut]:
    return paging.take(tokens.list_tokens(actor=actor_of(request))).listing(token_out)


@router.post("/tokens", response={201: NewTokenOut})
def create_token(request: HttpRequest, body: TokenIn) -> Status[NewTokenOut]:
    actor = actor_of(request)
    created = tokens.create_token(
        actor=actor, name=body.name or actor.name, **body.model_dump(exclude={"name"})
    )
    return Status(201, new_token_out(*created))


@router.delete("/tokens/{token_id}", response=TokenOut)
def revoke_token(request: HttpRequest, token_id: int) -> TokenOut:
    return token_out(tokens.revoke_token(actor=actor_of(request), token_id=token_id))
