from typing import Any

from django.db.models import QuerySet
from ninja import Field, Schema

from foundation.paging import MAX_PAGE_SIZE, PAGE_SIZE, M, Page, paginate


def binary_reply(media_type: str) -> dict[str, Any]:
    return {"responses": {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}}


ZIP_REPLY = binary_reply("application/zip")


class Paging(Schema):
    cursor: str | None = None
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)

    def take(self, rows: QuerySet[M]) -> Page[M]:
        return paginate(rows, self.cursor, self.limit)
