from celery import shared_task

from foundation.uploads.services import run_import
from memory.logs import import_logs


@shared_task(name="memory.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_logs)
