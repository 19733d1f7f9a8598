"""Noting what has changed, so that a laptop whose copy is up to date costs the server almost nothing."""

import secrets
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from memory.access import memory_lock
from memory.models import Change

MAX_LISTED = 1000
KEPT = timedelta(days=2)
"""A copy is compared whole once a day, so it needs no older changes."""


def note(keys: Collection[int]) -> None:
    """Note that these facts, decisions or procedures are new, or have another status, space, project or cues."""
    if len(keys) > MAX_LISTED:
        note_all()
    elif keys:
        _add([Change(record=key) for key in keys])


def note_projects() -> None:
    _add([Change()])


def note_all() -> None:
    _add([Change(is_whole=True)])


def _add(changes: list[Change]) -> None:
    for change in changes:
        change.stamp = secrets.token_hex(4)
    with memory_lock():
        Change.objects.bulk_create(changes)


def find_latest() -> str:
    """The mark of the latest change."""
    key, stamp = Change.objects.order_by("-id").values_list("id", "stamp").first() or (0, "")
    return f"{key}-{stamp}"


def list_since(mark: str) -> set[int] | None:
    """The keys of the records that have changed since a mark, or None if any may have."""
    key, _, stamp = mark.partition("-")
    if not (key.isdecimal() and len(key) < 18 and Change.objects.filter(pk=key, stamp=stamp).exists()):
        return None
    rows = list(Change.objects.filter(pk__gt=key).values_list("record", "is_whole")[: MAX_LISTED + 1])
    if len(rows) > MAX_LISTED or any(is_whole for _, is_whole in rows):
        return None
    return {record for record, _ in rows if record is not None}


def prune() -> None:
    latest = Change.objects.order_by("-id").values_list("id", flat=True).first() or 0
    Change.objects.filter(at__lt=timezone.now() - KEPT, pk__lt=latest).delete()
