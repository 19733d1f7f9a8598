from typing import Any, NotRequired

from django.http import FileResponse, HttpRequest
from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile
from typing_extensions import TypedDict

from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut
from foundation.paging import MAX_PAGE_SIZE, Listing
from foundation.uploads.api import accept_import
from foundation.web.api import ZIP_REPLY, Paging
from foundation.web.requests import actor_of, as_arguments
from foundation.web.responses import zip_response
from memory import logs, queries, services
from memory.core import records
from memory.documents.adrs import AdrOut, write_adr
from memory.shapes import (
    RecordOut,
    record_out,
    retraction_out,
    shown_record_out,
    warning_out,
)

router = Router(tags=["memory"])


class Filters(Schema):
    agent: str | None = None
    origin: records.Origin | None = None
    status: records.Status | None = None
    session: str | None = None
    project: str | None = None


class Search(Filters):
    q: str
    store: records.Store | None = None
    cursor: str | None = None
    limit: int = Field(10, ge=1, le=MAX_PAGE_SIZE)


class RecordIn(Strict):
    agent: Text
    record: dict[str, Any]


class RecordsIn(Strict):
    agent: Text
    records: list[dict[str, Any]]


class Retraction(Strict):
    agent: Text
    id: Text
    reason: Text


class Replacement(RecordIn):
    id: Text
    reason: Text = ""


class Succession(Strict):
    agent: Text
    id: Text
    by: Text
    reason: Text = ""


class AddedOut(TypedDict):
    new: int
    warning: NotRequired[str]


# The fixed words come first, or `{store}` would take them.
@router.get("/memory/search", response=Listing[RecordOut])
def search_memory(request: HttpRequest, search: Query[Search]) -> Listing[dict[str, Any]]:
    return queries.page_matches(
        search.q, actor=actor_of(request), **as_arguments(search.model_dump(exclude={"q"}))
    ).listing(record_out)


@router.get("/memory/record", response=RecordOut)
def show_record(request: HttpRequest, agent: str, id: str) -> dict[str, Any]:
    """One record with its history. The id is a parameter because it may hold any character."""
    record = queries.get_record(agent, id, actor_of(request))
    return shown_record_out(record, actor_of(request))


@router.get("/memory/adr", response=AdrOut)
def write_as_adr(request: HttpRequest, agent: str, id: str) -> AdrOut:
    """A decision that stands, written out as an ADR."""
    return write_adr(queries.get_record(agent, id, actor_of(request)))


@router.post("/memory/retract", response=RecordOut)
def retract_record(request: HttpRequest, body: Retraction) -> dict[str, Any]:
    actor = actor_of(request)
    record = services.retract_record(actor=actor, space=body.agent, ident=body.id, reason=body.reason)
    return retraction_out(record, actor)


@router.post("/memory/supersede", response={201: RecordOut})
def supersede_record(request: HttpRequest, body: Replacement) -> Status[dict[str, Any]]:
    new = services.supersede_record(
        actor=actor_of(request), space=body.agent, ident=body.id, record=body.record, reason=body.reason
    )
    return Status(201, record_out(new) | warning_out(body.record))


@router.post("/memory/mark-superseded", response=RecordOut)
def mark_superseded(request: HttpRequest, body: Succession) -> dict[str, Any]:
    actor = actor_of(request)
    return record_out(
        services.mark_superseded(actor=actor, space=body.agent, ident=body.id, by=body.by, reason=body.reason)
    )


@router.get("/memory", response=Listing[RecordOut])
def list_memory(
    request: HttpRequest, filters: Query[Filters], paging: Query[Paging]
) -> Listing[dict[str, Any]]:
    return queries.page_records(
        paging.cursor, paging.limit, actor=actor_of(request), **as_arguments(filters)
    ).listing(record_out)


@router.get("/memory/{store}", response=Listing[RecordOut])
def list_store(
    request: HttpRequest, store: str, filters: Query[Filters], paging: Query[Paging]
) -> Listing[dict[str, Any]]:
    return paging.take(
        queries.list_records(
            actor=actor_of(request), store=records.parse_store(store), **as_arguments(filters)
        )
    ).listing(record_out)


@router.post("/memory/{store}", response={201: RecordOut})
def add_record(request: HttpRequest, store: str, body: RecordIn) -> Status[dict[str, Any]]:
    record = services.add_record(
        actor=actor_of(request), store=records.parse_store(store), **as_arguments(body)
    )
    return Status(201, record_out(record) | warning_out(body.record))


@router.post("/memory/{store}/batch", response={201: AddedOut})
def add_records(request: HttpRequest, store: str, body: RecordsIn) -> Status[AddedOut]:
    """Add all of the records, or none."""
    new = services.add_records(
        actor=actor_of(request),
        store=records.parse_store(store),
        space=body.agent,
        records=[(f"Record {number}", record) for number, record in enumerate(body.records, 1)],
    )
    return Status(201, {"new": new, **warning_out(body.records)})  # type: ignore[typeddict-item]


@router.post("/imports/memory", response={202: JobOut})
def import_logs(
    request: HttpRequest, files: File[list[UploadedFile]], write: Form[bool] = False
) -> Status[JobOut]:
    """Import any of the five logs, or a zip of them."""
    return accept_import(request, "memory.import", files, write=write)


@router.get("/exports/memory", openapi_extra=ZIP_REPLY)
def export_logs(request: HttpRequest) -> FileResponse:
    return zip_response(request, logs.export_logs(actor_of(request)), "memory.zip")
