import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Header, Schema, Status

from foundation.jobs.idempotency import once
from foundation.paging import MAX_PAGE_SIZE, PAGE_SIZE, M, Page, paginate
from foundation.web.requests import actor_of

T = TypeVar("T")

KEY: Any = Header(None, alias="Idempotency-Key", max_length=200)  # type: ignore[type-arg]


def start_once(request: HttpRequest, key: str | None, start: Callable[[], T]) -> Status[T]:
    """Start a job at most once for each idempotency key, for a route that spends.

    A key is its sender's alone.
    """
    digest = key and hashlib.sha256(f"{actor_of(request).user_id} {key}".encode()).hexdigest()
    return Status(202, once(digest, hashlib.sha256(request.path.encode() + request.body).hexdigest(), start))


def binary_reply(media_type: str) -> dict[str, Any]:
    return {"responses": {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}}


ZIP_REPLY = binary_reply("application/zip")


class Paging(Schema):
    cursor: str | None = None
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)

    def take(self, rows: QuerySet[M]) -> Page[M]:
        return paginate(rows, self.cursor, self.limit)
