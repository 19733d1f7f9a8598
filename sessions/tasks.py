from celery import shared_task

from foundation.uploads.services import run_import
from sessions.importing import import_sessions


@shared_task(name="sessions.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_sessions)
