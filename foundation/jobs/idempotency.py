"""Work that comes with a key is started once, whether a page, a script or the API gave the key."""

from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from django.db import transaction

from alembic_client.errors import Invalid
from foundation.db import exclusive
from foundation.jobs.models import Job, RememberedRequest

T = TypeVar("T")


def once(key: str | None, request: str, start: Callable[[], T]) -> T:
    """Return what `start` answers, or answered to the first request with this key.

    A refused request uses no key up.
    """
    if not key:
        return start()
    with exclusive(f"idempotency:{key}"):
        earlier = RememberedRequest.objects.filter(key=key).first()
        if earlier and earlier.request != request:
            raise Invalid("This Idempotency-Key was used for a different request. Use a new one.")
        reply: T = (
            earlier or RememberedRequest.objects.create(key=key, request=request, reply=start())
        ).reply
        return reply


def start_job_once(kind: str, key: UUID | None, start: Callable[[], Job]) -> int:
    """Start a job once for a key, and return its id. The job and what belongs to it are committed together."""
    return once(f"{kind} {key}" if key else None, kind, transaction.atomic(lambda: start().pk))
