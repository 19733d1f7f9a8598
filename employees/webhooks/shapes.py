from typing_extensions import TypedDict

from alembic_client.times import format_time
from employees.webhooks.models import Delivery, Webhook


class WebhookOut(TypedDict):
    name: str
    host: str
    service: str
    digest: bool


class TryOut(TypedDict):
    at: str
    outcome: str


class DeliveryOut(TypedDict):
    job: int
    webhook: str
    kind: str
    at: str
    state: str
    error: str | None
    tries: list[TryOut]


def webhook_out(webhook: Webhook) -> WebhookOut:
    return {
        "name": webhook.name,
        "host": webhook.host,
        "service": webhook.service,
        "digest": webhook.digest_from is not None,
    }


def describe_saved(webhook: Webhook) -> str:
    digest = "the" if webhook.digest_from else "no"
    return f"Saved {webhook.name}, for {webhook.service.title()}. It gets {digest} weekly digest."


def delivery_out(delivery: Delivery) -> DeliveryOut:
    return {
        "job": delivery.job_id,
        "webhook": delivery.webhook,
        "kind": "result" if delivery.source_id else "digest",
        "at": format_time(delivery.job.created_at),
        "state": delivery.job.state,
        "error": delivery.job.error or None,
        "tries": delivery.tries,
    }
