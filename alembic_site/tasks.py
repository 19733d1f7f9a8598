"""Celery's tasks: one for each kind of job."""

from celery import shared_task

from foundation.jobs.kinds import load_kinds
from foundation.jobs.runner import carry_out, carry_out_in_lane

for kind in load_kinds().values():

    @shared_task(name=kind.name)
    def wake(job_id: int, name: str = kind.name) -> None:
        if lane := load_kinds()[name].lane:
            carry_out_in_lane(job_id, lane)
        else:
            carry_out(job_id)
