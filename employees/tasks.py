from celery import shared_task

from employees.runs import carry_out
from employees.schedules import services as schedules
from employees.transfer import import_employees
from foundation.uploads.services import run_import


@shared_task(name="employees.turn")
def turn(job_id: int) -> None:
    carry_out(job_id)


@shared_task(name="employees.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_employees)


@shared_task(name="employees.tick")
def tick() -> None:
    schedules.tick()


@shared_task(name="employees.scheduled")
def scheduled(job_id: int) -> None:
    schedules.carry_out(job_id)
