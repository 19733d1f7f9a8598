from celery import shared_task

from employees.runs import carry_out
from employees.schedules import services as schedules
from employees.transfer import import_employees
from foundation.jobs.lanes import IMPORTS, UNATTENDED_CALLS
from foundation.uploads.services import run_import


@shared_task(name="employees.turn")
def turn(job_id: int) -> None:
    carry_out(job_id)


@IMPORTS.task("employees.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_employees)


@shared_task(name="employees.tick")
def tick() -> None:
    schedules.tick()


@UNATTENDED_CALLS.task("employees.scheduled")
def scheduled(job_id: int) -> None:
    schedules.carry_out(job_id)
