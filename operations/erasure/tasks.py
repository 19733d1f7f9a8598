from celery import shared_task

from operations.erasure import services


@shared_task(name="erasure.purge")
def purge(job_id: int) -> None:
    services.purge(job_id)
