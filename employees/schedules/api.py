from decimal import Decimal

from django.http import HttpRequest
from ninja import Query, Router, Status

from employees.schedules import services
from employees.schedules.shapes import FiringOut, ScheduleOut, firing_out, schedule_out
from employees.services import get_employee
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.web.api import KEY, Paging, start_once
from foundation.web.requests import actor_of

router = Router(tags=["schedules"])


@router.get("/schedules", response=Listing[ScheduleOut])
def list_schedules(request: HttpRequest, paging: Query[Paging], employee: str = "") -> Listing[ScheduleOut]:
    return paging.take(services.list_schedules(get_employee(employee) if employee else None)).listing(
        schedule_out
    )


@router.get("/schedules/{schedule_id}/runs", response=Listing[FiringOut])
def list_firings(request: HttpRequest, schedule_id: int, paging: Query[Paging]) -> Listing[FiringOut]:
    return paging.take(
        services.list_firings(actor_of(request)).filter(schedule=services.get_schedule(schedule_id))
    ).listing(firing_out)


@router.post("/schedules/{schedule_id}/runs", response={202: JobOut})
def run_now(
    request: HttpRequest,
    schedule_id: int,
    key: str | None = KEY,
    version: int | None = None,
    max_cost_usd: Decimal | None = None,
) -> Status[JobOut]:
    """Run a schedule now, which spends money if it is online.

    It is refused if the employee's `version` or the price has changed.
    """

    def start() -> JobOut:
        return job_out(
            services.run_now(
                actor=actor_of(request), schedule_id=schedule_id, version=version, max_cost_usd=max_cost_usd
            )
        )

    return start_once(request, key, start)


@router.post("/schedules/{schedule_id}/pause", response=ScheduleOut)
def pause_schedule(request: HttpRequest, schedule_id: int) -> ScheduleOut:
    return schedule_out(services.set_paused(actor=actor_of(request), schedule_id=schedule_id, paused=True))


@router.post("/schedules/{schedule_id}/resume", response=ScheduleOut)
def resume_schedule(request: HttpRequest, schedule_id: int, version: int | None = None) -> ScheduleOut:
    """One that waits for an owner becomes yours, unless the employee's `version` has changed."""
    return schedule_out(
        services.set_paused(actor=actor_of(request), schedule_id=schedule_id, paused=False, version=version)
    )


@router.post("/schedules/{schedule_id}/take", response=ScheduleOut)
def take_schedule(request: HttpRequest, schedule_id: int, version: int | None = None) -> ScheduleOut:
    """Let it run in your name, and so read the spaces that you can, unless the employee's `version` has changed."""
    return schedule_out(services.take_over(actor=actor_of(request), schedule_id=schedule_id, version=version))
