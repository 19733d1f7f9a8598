"""Keyset paging: a late page costs what the first one does, and new rows shift nothing."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from typing_extensions import TypedDict

from alembic_client.errors import Invalid
from alembic_client.text import clean

M = TypeVar("M", bound=Model)
T = TypeVar("T")
PAGE_SIZE = 50
MAX_PAGE_SIZE = 500
_NOT_A_CURSOR = "That cursor is not one of this list's. Start from the first page."


class Listing(TypedDict, Generic[T]):
    items: list[T]
    next: str | None


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    next: str | None = None

    def listing(self, present: Callable[[M], T]) -> Listing[T]:
        return {"items": [present(row) for row in self.rows], "next": self.next}


def paginate(rows: QuerySet[M], cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[M]:
    """Take one page. The rows must be ordered by fields that together are unique."""
    order = [str(field) for field in rows.query.order_by]
    if cursor:
        try:
            rows = rows.filter(_after(order, json.loads(base64.urlsafe_b64decode(cursor))))
        except (ValueError, TypeError, OverflowError, RecursionError, ValidationError):
            raise Invalid(_NOT_A_CURSOR) from None
    found = list(rows[: limit + 1])
    if len(found) <= limit:
        return Page(found)
    last = [str(getattr(found[limit - 1], field.lstrip("-"))) for field in order]
    return Page(found[:limit], base64.urlsafe_b64encode(json.dumps(last).encode()).decode())


def read_offset(cursor: str | None) -> int:
    """Read a cursor that counts the rows before it, for a list that is worked out anew for each page."""
    if cursor and not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise Invalid(_NOT_A_CURSOR)
    return int(cursor or 0)


def _after(order: list[str], values: list[str]) -> Q:
    condition = Q()
    for field, raw in reversed(list(zip(order, values, strict=True))):
        name, beyond = field.lstrip("-"), "lt" if field.startswith("-") else "gt"
        value = clean(str(raw))
        past = Q(**{f"{name}__{beyond}": value})
        condition = Q(**{f"{name}__{beyond}e": value}) & (past | condition) if condition else past
    return condition
