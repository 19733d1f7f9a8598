from celery import shared_task

from conversations.turns import carry_out


@shared_task(name="conversations.turn")
def turn(job_id: int) -> None:
    carry_out(job_id)
