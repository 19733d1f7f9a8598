"""Celery's tasks: one for each kind of job, and the scheduler's tick."""

from celery import shared_task

from employees.schedules.services import tick
from foundation.jobs.kinds import load_kinds
from foundation.jobs.runner import carry_out


@shared_task(name="employees.tick")
def fire_schedules() -> None:
    tick()


for kind in load_kinds().values():

    @shared_task(name=kind.name)
    def wake(job_id: int, name: str = kind.name) -> None:
        lane = load_kinds()[name].lane
        (lane.carry_out if lane else carry_out)(job_id)
