from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.core.cues import When
from memory.cues import services
from memory.cues.trials import CueTrial
from memory.queries import get_record
from memory.shapes import RecordOut, held_out, record_out

router = Router(tags=["cues"])


class CuedRecord(Strict):
    agent: Text
    id: Text


class CueChange(CuedRecord):
    version: int | None = Field(
        None, description="The length of the `cue_history` that you read. A later change then gives a 409."
    )


class CuesIn(CueChange):
    when: When


class CueTrialIn(CuedRecord):
    when: When | None = Field(None, description="Cues to try in place of the record's.")


@router.put("/cues", response=RecordOut)
def set_cues(request: HttpRequest, body: CuesIn) -> dict[str, Any]:
    """Put these cues in the place of all of a record's, held ones included."""
    return record_out(
        services.set_cues(
            actor=actor_of(request),
            space=body.agent,
            ident=body.id,
            when=body.when.cues,
            version=body.version,
        )
    )


@router.post("/cues/try", response=Listing[CueTrial])
def try_cues(request: HttpRequest, body: CueTrialIn) -> Listing[CueTrial]:
    """Say which stored commands each command cue would have stopped. Nothing changes."""
    record = get_record(body.agent, body.id, actor := actor_of(request))
    return {"items": services.try_cues(record, actor, body.when.cues if body.when else None), "next": None}


@router.get("/cues/held", response=Listing[RecordOut])
def list_held(request: HttpRequest, paging: Query[Paging], agent: str = "") -> Listing[dict[str, Any]]:
    """The records with cues that wait for a person."""
    page = paging.take(services.list_held(actor_of(request), agent))
    return page.listing(lambda record: record_out(record) | held_out(record))


@router.get("/cues/waiting", response=Listing[RecordOut])
def list_waiting(
    request: HttpRequest, paging: Query[Paging], agent: str = "", project: str = ""
) -> Listing[dict[str, Any]]:
    """The records that stand, and wait for a model to write their cues."""
    return paging.take(services.list_waiting(actor_of(request), agent, project)).listing(record_out)


@router.post("/cues/turn-on", response=RecordOut)
def turn_on(request: HttpRequest, body: CueChange) -> dict[str, Any]:
    return _settle(request, body, is_on=True)


@router.post("/cues/discard", response=RecordOut)
def discard_held(request: HttpRequest, body: CueChange) -> dict[str, Any]:
    return _settle(request, body, is_on=False)


def _settle(request: HttpRequest, body: CueChange, *, is_on: bool) -> dict[str, Any]:
    return record_out(
        services.settle_held(
            actor=actor_of(request), space=body.agent, ident=body.id, is_on=is_on, version=body.version
        )
    )


@router.post("/cues/pin", response=RecordOut)
def pin(request: HttpRequest, body: CuedRecord) -> dict[str, Any]:
    return record_out(
        services.set_pin(actor=actor_of(request), space=body.agent, ident=body.id, is_pinned=True)
    )


@router.post("/cues/unpin", response=RecordOut)
def unpin(request: HttpRequest, body: CuedRecord) -> dict[str, Any]:
    return record_out(
        services.set_pin(actor=actor_of(request), space=body.agent, ident=body.id, is_pinned=False)
    )
