from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from employees.models import Employee
from employees.schedules import services
from employees.schedules.pauses import is_taken_by_resuming
from employees.schedules.shapes import firing_out, next_times, schedule_out
from foundation.accounts.actors import Actor
from foundation.gateway.forms import ConsentForm
from foundation.web.forms import require_valid
from foundation.web.requests import actor_of


def present_schedules(employee: Employee, actor: Actor) -> list[dict[str, Any]]:
    """Describe an employee's schedules for its page."""
    return [
        {
            **schedule_out(schedule),
            "next": next_times(schedule),
            "is_mine": schedule.owner_id == actor.user_id,
            "is_taken_by_resuming": is_taken_by_resuming(schedule),
            "may_be_taken": schedule.owner_id != actor.user_id
            and not (schedule.pause_reason and is_taken_by_resuming(schedule)),
            "past": [
                {**firing_out(one), "due_at": one.due_at}
                for one in services.list_firings(actor).filter(schedule=schedule)[:5]
            ],
        }
        for schedule in services.list_schedules(employee)
    ]


@require_POST
def run_now(request: HttpRequest, pk: int) -> HttpResponse:
    # A button that was drawn as free stays free, whatever the schedule has become since.
    shown = require_valid(ConsentForm(request.POST))
    job = services.run_now(
        actor=actor_of(request),
        schedule_id=pk,
        may_spend="online" in request.POST,
        version=shown["version"],
        max_cost_usd=shown["max_cost_usd"],
    )
    return redirect("job", job.pk)


@require_POST
def set_paused(request: HttpRequest, pk: int, paused: bool) -> HttpResponse:
    schedule = services.set_paused(
        actor=actor_of(request), schedule_id=pk, paused=paused, version=_read_version(request)
    )
    return redirect(f"{schedule.employee.get_absolute_url()}#schedule-{pk}")


@require_POST
def take_over(request: HttpRequest, pk: int) -> HttpResponse:
    schedule = services.take_over(actor=actor_of(request), schedule_id=pk, version=_read_version(request))
    return redirect(f"{schedule.employee.get_absolute_url()}#schedule-{pk}")


def _read_version(request: HttpRequest) -> int | None:
    version: int | None = require_valid(ConsentForm(request.POST))["version"]
    return version
