from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Status

from foundation.core.validation import Strict, Text
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.reports import services
from memory.reports.services import ReportOut
from memory.shapes import RecordOut, record_out, warning_out

router = Router(tags=["review"])


class ReportedRetraction(Strict):
    reason: Text = ""


class ReportedReplacement(Strict):
    text: Text


@router.get("/review/reports", response=Listing[ReportOut])
def list_reports(request: HttpRequest, paging: Query[Paging]) -> Listing[ReportOut]:
    """List agents' open reports, oldest first."""
    page = paging.take(services.list_open(actor_of(request)))
    return {"items": services.describe_reports(page.rows, actor_of(request)), "next": page.next}


@router.post("/review/reports/{report_id}/dismiss", response=RecordOut)
def dismiss_report(request: HttpRequest, report_id: int) -> dict[str, Any]:
    return record_out(services.dismiss_report(actor=actor_of(request), key=report_id))


@router.post("/review/reports/{report_id}/retract", response=RecordOut)
def retract_reported(request: HttpRequest, report_id: int, body: ReportedRetraction) -> dict[str, Any]:
    return record_out(services.retract_reported(actor=actor_of(request), key=report_id, reason=body.reason))


@router.post("/review/reports/{report_id}/replace", response={201: RecordOut})
def replace_reported(
    request: HttpRequest, report_id: int, body: ReportedReplacement
) -> Status[dict[str, Any]]:
    new = services.replace_reported(actor=actor_of(request), key=report_id, text=body.text)
    return Status(201, record_out(new) | warning_out(body.text))
