"""A request that spends money may carry an `Idempotency-Key`, and is then carried out only once."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpRequest
from ninja import Header, Status

from foundation.core.errors import Invalid
from foundation.db import exclusive
from foundation.jobs.models import RememberedRequest
from foundation.web.requests import actor_of

T = TypeVar("T")
KEY: Any = Header(None, alias="Idempotency-Key", max_length=200)  # type: ignore[type-arg]


def start_once(request: HttpRequest, key: str | None, start: Callable[[], T]) -> Status[T]:
    """The 202 of `start`, or of the first request with this key. A refused request uses no key up."""
    if not key:
        return Status(202, start())
    digest = hashlib.sha256(f"{actor_of(request).user_id} {key}".encode()).hexdigest()
    asked = hashlib.sha256(request.path.encode() + request.body).hexdigest()
    with exclusive(f"idempotency:{digest}"):
        earlier = RememberedRequest.objects.filter(key=digest).first()
        if earlier and earlier.request != asked:
            raise Invalid("This Idempotency-Key was used for a different request. Use a new one.")
        return Status(
            202, (earlier or RememberedRequest.objects.create(key=digest, request=asked, reply=start())).reply
        )
