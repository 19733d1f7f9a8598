from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of
from memory.shapes import Reference
from operations.erasure.api import SharedChoiceIn
from operations.secrets import services
from operations.secrets.shapes import Finding, finding_out

router = Router(tags=["secrets"])


class ScanIn(Schema):
    agent: str = Field("", description="One space. Without it, all that you may read.")
    after: int = Field(0, ge=0, lt=2**63, description="The `next` of a scan that found more than it lists.")


class FindingsToErase(SharedChoiceIn):
    records: list[Reference]
    reason: str


@router.post("/secret-scans", response={202: JobOut})
def start_scan(request: HttpRequest, body: ScanIn) -> Status[JobOut]:
    """Look for secrets in stored records, with today's masking rules."""
    return Status(
        202, job_out(services.start_scan(actor=actor_of(request), space=body.agent, after=body.after))
    )


@router.get("/secret-scans/{job_id}/findings", response=Listing[Finding])
def list_findings(request: HttpRequest, job_id: int, paging: Query[Paging]) -> Listing[Finding]:
    """The records that the scan found and that are not yet erased, with their secrets masked."""
    actor = actor_of(request)
    records = services.list_findings(services.get_scan(job_id, actor), actor)
    return paging.take(records).listing(lambda record: finding_out(record, actor))


@router.post("/secret-scans/{job_id}/erasures", response={202: JobOut})
def erase_findings(request: HttpRequest, job_id: int, body: FindingsToErase) -> Status[JobOut]:
    """Erase these of its findings for good, in one job."""
    job = services.erase_findings(
        actor=actor_of(request), job_id=job_id, chosen=body.records, reason=body.reason, shared=body.shared
    )
    return Status(202, job_out(job))
