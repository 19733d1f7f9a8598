from django.http import HttpRequest
from ninja import Query, Router, Status

from employees.core.posts import ChatService
from employees.webhooks import services
from employees.webhooks.shapes import DeliveryOut, WebhookOut, delivery_out, webhook_out
from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.web.api import KEY, Paging, start_once
from foundation.web.requests import actor_of

router = Router(tags=["webhooks"])


class WebhookIn(Strict):
    name: Text
    url: Text
    digest: bool | None = None
    service: ChatService | None = None


@router.get("/webhooks", response=Listing[WebhookOut])
def list_webhooks(request: HttpRequest, paging: Query[Paging]) -> Listing[WebhookOut]:
    return paging.take(services.list_webhooks(actor_of(request))).listing(webhook_out)


@router.post("/webhooks", response={201: WebhookOut})
def add_webhook(request: HttpRequest, body: WebhookIn) -> Status[WebhookOut]:
    return Status(201, webhook_out(services.add_webhook(actor=actor_of(request), **dict(body))))


@router.delete("/webhooks/{name}", response={204: None})
def remove_webhook(request: HttpRequest, name: str) -> Status[None]:
    services.remove_webhook(actor=actor_of(request), name=name)
    return Status(204, None)


@router.post("/webhooks/{name}/digests", response={202: JobOut})
def send_digest(request: HttpRequest, name: str, key: str | None = KEY) -> Status[JobOut]:
    """Send the digest of the last seven days."""
    return start_once(request, key, lambda: job_out(services.send_digest(actor=actor_of(request), name=name)))


@router.get("/deliveries", response=Listing[DeliveryOut])
def list_deliveries(request: HttpRequest, paging: Query[Paging]) -> Listing[DeliveryOut]:
    return paging.take(services.list_deliveries(actor_of(request))).listing(delivery_out)


@router.post("/deliveries/{job}/retry", response={202: JobOut})
def retry_delivery(request: HttpRequest, job: int) -> Status[JobOut]:
    """Send one that failed again."""
    return Status(202, job_out(services.retry_delivery(actor=actor_of(request), job_id=job)))
