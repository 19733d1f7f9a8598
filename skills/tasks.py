from celery import shared_task

from foundation.uploads.services import run_import
from skills.transfer import import_skills


@shared_task(name="skills.import")
def import_upload(job_id: int) -> None:
    run_import(job_id, import_skills)
