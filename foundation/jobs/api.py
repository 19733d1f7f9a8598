from django.http import HttpRequest
from ninja import Query, Router

from foundation.jobs import services
from foundation.jobs.results import read_results
from foundation.jobs.shapes import Dismissed, JobOut, job_out
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of

router = Router(tags=["jobs"])


@router.get("/jobs", response=Listing[JobOut])
def list_jobs(request: HttpRequest, paging: Query[Paging]) -> Listing[JobOut]:
    page = paging.take(services.list_jobs(actor_of(request)))
    results = read_results(page.rows)
    return page.listing(lambda job: job_out(job, results))


@router.post("/jobs/dismiss", response=Dismissed)
def dismiss_failures(request: HttpRequest) -> Dismissed:
    """Take the jobs that did not finish off your Home page. They stay in the list of jobs."""
    return {"dismissed": services.dismiss_failures(actor=actor_of(request))}


@router.get("/jobs/{job_id}", response=JobOut)
def show_job(request: HttpRequest, job_id: int) -> JobOut:
    return job_out(services.get_job(job_id, actor_of(request)))


@router.post("/jobs/{job_id}/cancel", response=JobOut)
def cancel_job(request: HttpRequest, job_id: int) -> JobOut:
    return job_out(services.cancel_job(actor=actor_of(request), job_id=job_id))
