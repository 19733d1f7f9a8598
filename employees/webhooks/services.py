"""Registering webhooks, and queueing what goes to them."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from alembic_client.errors import Conflict, NotFound
from alembic_client.names import check_name
from alembic_client.text import clean, quoted
from employees.core.posts import ChatService, guess_service
from employees.webhooks.models import Delivery, Webhook
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_url
from foundation.db import exclusive, save_changes
from foundation.jobs.models import Job, JobState
from foundation.jobs.services import create_job, get_job, list_jobs, queue_again
from foundation.vault import lock

KIND = "webhooks.delivery"
MANAGE = "manage webhooks"
DIGEST_HOUR = 8


def list_webhooks(actor: Actor) -> QuerySet[Webhook]:
    actor.require(Role.ADMIN, MANAGE)
    return Webhook.objects.order_by("name")


def get_webhook(name: str, actor: Actor) -> Webhook:
    if webhook := list_webhooks(actor).filter(name=clean(name).lower()).first():
        return webhook
    raise NotFound(f"There is no webhook {quoted(name)}. An admin adds one with `alembic webhook add`.")


def is_registered(name: str) -> bool:
    return Webhook.objects.filter(name=name.lower()).exists()


def add_webhook(
    *, actor: Actor, name: str, url: str, digest: bool | None = None, service: ChatService | None = None
) -> Webhook:
    """Register a webhook, and send nothing.

    It replaces any of its name, and keeps that one's digest unless told. Without a service, its address tells.
    """
    actor.require(Role.ADMIN, MANAGE)
    name = check_name(name, field="name").lower()
    fields: dict[str, object] = {"host": check_url(url), "locked": lock(url)}
    fields["service"] = service or guess_service(url)
    if digest is not None:
        fields["digest_from"] = timezone.now() if digest else None
    audit.note(actor.name, "webhook", "added", f"{name}, at {fields['host']}")
    return Webhook.objects.update_or_create(name=name, defaults=fields)[0]


def remove_webhook(*, actor: Actor, name: str) -> None:
    (webhook := get_webhook(name, actor)).delete()
    audit.note(actor.name, "webhook", "removed", webhook.name)


def list_deliveries(actor: Actor) -> QuerySet[Delivery]:
    actor.require(Role.ADMIN, MANAGE)
    return Delivery.objects.select_related("job").order_by("-id")


def retry_delivery(*, actor: Actor, job_id: int, is_woken: bool = True) -> Job:
    """Try a delivery again.

    One that failed goes to its webhook's present address, if its text may still be sent.
    """
    asked = list_jobs(actor).filter(pk=job_id)
    if not list_deliveries(actor).filter(job__in=asked).exists():
        raise NotFound(f"There is no delivery {job_id}. `alembic webhook log` names them.")
    if not queue_again(asked.filter(state=JobState.FAILED), wake=is_woken, note="", not_before=None):
        raise Conflict(f"Delivery {job_id} has not failed, so it is not sent again.")
    return get_job(job_id, actor)


def queue_result(source: Job, name: str) -> None:
    """Queue the delivery of a job's result, once.

    The process that ends that job makes the first try, so no worker is woken.
    """
    with exclusive("deliveries"):
        if not Delivery.objects.filter(source=source).exists():
            job = _create_job(
                source.actor,
                f"Delivery from {source.firing.schedule.employee.slug} to {name}",
                is_woken=False,
            )
            Delivery.objects.create(webhook=name.lower(), job=job, source=source)


def send_digest(*, actor: Actor, name: str, until: datetime | None = None, is_woken: bool = True) -> Job:
    webhook = get_webhook(name, actor)
    with exclusive("deliveries"):
        job = _create_job(actor, f"Digest to {webhook.name}", is_woken=is_woken)
        Delivery.objects.create(webhook=webhook.name, job=job, until=until or timezone.now())
    return job


def start_due_digests() -> None:
    """Queue the digests that are due, on Monday morning. After downtime only the latest week's is sent."""
    then = timezone.now() - timedelta(hours=DIGEST_HOUR)
    monday = (then - timedelta(then.weekday())).replace(hour=DIGEST_HOUR, minute=0, second=0, microsecond=0)
    due = Webhook.objects.filter(digest_from__lt=monday)
    for key in list(due.values_list("pk", flat=True)):
        with exclusive("deliveries"):
            if webhook := due.filter(pk=key).first():
                send_digest(actor=COMMAND_LINE, name=webhook.name, until=monday)
                save_changes(webhook, digest_from=monday)


def _create_job(actor: Actor, title: str, *, is_woken: bool) -> Job:
    job = create_job(actor=actor, kind=KIND, title=title, params={}, inline=not is_woken)
    save_changes(job, inline=False)  # Whoever makes the first try, a worker makes the later ones.
    return job
