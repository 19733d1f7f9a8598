from celery import shared_task

from foundation.uploads.services import run_import
from sessions.distill.previews import import_with_plan
from sessions.distill.services import carry_out


@shared_task(name="sessions.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_with_plan)


@shared_task(name="sessions.distill")
def distill(job_id: int) -> None:
    carry_out(job_id)
