from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from foundation.core.validation import Strict, Text
from foundation.paging import Listing, Page
from foundation.web.requests import actor_of
from operations.moving import services
from sessions.shapes import SessionOut, session_out

router = Router(tags=["sessions"])


class MoveIn(Strict):
    agent: Text
    ids: list[Text] = Field(min_length=1, max_length=100)
    to: Text


@router.post("/sessions/move", response=Listing[SessionOut])
def move_sessions(request: HttpRequest, body: MoveIn) -> Listing[SessionOut]:
    """Move sessions to another space with their claims, all or none.

    A claim that others have judged or built on stays with its readers.
    """
    moved = services.move_sessions(actor=actor_of(request), space=body.agent, idents=body.ids, to=body.to)
    return Page(moved).listing(session_out)
