from typing import Any

from django.http import HttpRequest
from ninja import Router, Status
from pydantic import Field
from typing_extensions import TypedDict

from alembic_client.times import format_time
from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.requests import actor_of
from memory.shapes import RecordOut, record_out
from memory.spaces import services
from memory.spaces.shapes import SpaceOut, space_out
from memory.spaces.shares import share_record

router = Router(tags=["spaces"])


class MembersIn(Strict):
    members: list[Text] = Field([], max_length=1000)


class SpaceIn(MembersIn):
    name: Text
    private: bool = False


class ShareIn(Strict):
    agent: Text
    id: Text
    to: Text


class ChangeOut(TypedDict):
    at: str
    text: str


@router.get("/spaces", response=Listing[SpaceOut])
def list_spaces(request: HttpRequest) -> Listing[SpaceOut]:
    """List the spaces that you can read.

    An admin also gets the private ones that they haven't joined, with null for `records`.
    """
    return {"items": [space_out(one) for one in services.list_spaces(actor_of(request))], "next": None}


@router.post("/spaces", response={201: SpaceOut})
def create_space(request: HttpRequest, body: SpaceIn) -> Status[SpaceOut]:
    return Status(201, space_out(services.create_space(actor=actor_of(request), **dict(body))))


@router.post("/me/space", response=SpaceOut)
def create_own_space(request: HttpRequest) -> SpaceOut:
    """Your own private space, which is made if you have none."""
    return space_out(services.create_own_space(actor=actor_of(request)))


@router.get("/spaces/{name}/changes", response=Listing[ChangeOut])
def list_changes(request: HttpRequest, name: str) -> Listing[ChangeOut]:
    """Who joined and left, for its members."""
    changes = services.list_changes(name, actor_of(request))
    return {"items": [{"at": format_time(at), "text": text} for at, text in changes], "next": None}


@router.post("/spaces/{name}/close", response=SpaceOut)
def close_space(request: HttpRequest, name: str, body: MembersIn) -> SpaceOut:
    """Make an open space private, for good."""
    return space_out(services.close_space(actor=actor_of(request), name=name, members=body.members))


@router.put("/spaces/{name}/members/{user}", response=SpaceOut)
def add_member(request: HttpRequest, name: str, user: str) -> SpaceOut:
    return space_out(services.add_member(actor=actor_of(request), name=name, user=user))


@router.delete("/spaces/{name}/members/{user}", response=SpaceOut)
def remove_member(request: HttpRequest, name: str, user: str) -> SpaceOut:
    return space_out(services.remove_member(actor=actor_of(request), name=name, user=user))


@router.post("/shares", response=RecordOut)
def share(request: HttpRequest, body: ShareIn) -> dict[str, Any]:
    """Copy a written or approved record to another space. Gives the record that stands there."""
    return record_out(share_record(actor=actor_of(request), space=body.agent, ident=body.id, to=body.to))
