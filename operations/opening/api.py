"""Listing and adding people. Adding one may move sessions, so it lives above the accounts."""

from django.http import HttpRequest
from ninja import Field, Query, Router, Status

from foundation.accounts import people
from foundation.accounts.models import Role
from foundation.accounts.shapes import LinkOut, PersonOut, person_out
from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import absolute_url, actor_of
from operations.opening import services

router = Router(tags=["people"])


class PersonIn(Strict):
    name: Text
    role: Role
    history: services.History | None = Field(
        None,
        description="For a second person: what becomes of the sessions in open spaces. They stay unless told.",
    )


@router.get("/users", response=Listing[PersonOut])
def list_users(request: HttpRequest, paging: Query[Paging]) -> Listing[PersonOut]:
    return paging.take(people.list_people(actor=actor_of(request))).listing(person_out)


@router.post("/users", response={201: LinkOut})
def add_user(request: HttpRequest, body: PersonIn) -> Status[LinkOut]:
    _, path = services.add_person(
        actor=actor_of(request), name=body.name, role=body.role, history=body.history
    )
    return Status(201, {"link": absolute_url(request, path)})
