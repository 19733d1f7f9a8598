from datetime import date

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from foundation.accounts import audit
from foundation.paging import Listing
from foundation.web.api import Paging, binary_reply
from foundation.web.requests import actor_of
from foundation.web.responses import download_response

router = Router(tags=["audit"])


class AuditFilters(Schema):
    by: str = Field("", description="Who did it.")
    action: str = Field("", description="An area, such as `token`, or an action, such as `token.created`.")
    about: str = Field("", description="Part of the subject.")
    since: date | None = None
    until: date | None = None


@router.get("/audit", response=Listing[audit.AuditOut])
def list_entries(
    request: HttpRequest, filters: Query[AuditFilters], paging: Query[Paging]
) -> Listing[audit.AuditOut]:
    """The audit log, newest first."""
    return paging.take(audit.list_entries(actor_of(request), **dict(filters))).listing(audit.entry_out)


@router.get("/audit/export", openapi_extra=binary_reply("application/octet-stream"))
def export_entries(request: HttpRequest, filters: Query[AuditFilters]) -> HttpResponse:
    """The audit log as CSV."""
    text = audit.write_csv(audit.list_entries(actor_of(request), **dict(filters)))
    return download_response(text.encode(), "audit.csv")
