"""Keeping the rows of records' cues and pins. Callers have checked who asks, and hold `memory_lock`."""

from collections.abc import Sequence
from typing import Any

from memory.core.records import Draft
from memory.cues.models import CueSet
from memory.models import Record
from memory.provenance import changes

_KEPT = ("when", "held", "is_vouched", "is_pinned")


def find_current(record: Record) -> CueSet | None:
    return CueSet.objects.filter(record=record, is_current=True).first()


def store_drafts(keyed: Sequence[tuple[int, Draft]]) -> None:
    """Store the cues of records that have just been stored."""
    CueSet.objects.bulk_create(
        CueSet(record_id=key, when=draft.when, author=draft.author) for key, draft in keyed if draft.when
    )


def revise(record: Record, author: str, **fields: Any) -> None:
    """Change some of `when`, `held`, `is_vouched` and `is_pinned`. The same again adds no row."""
    current = find_current(record) or CueSet()
    before = {name: getattr(current, name) for name in _KEPT}
    if (after := before | fields) == before:
        return
    CueSet.objects.filter(record=record, is_current=True).update(is_current=False)
    CueSet.objects.create(record=record, author=author, **after)
    record.when, record.is_pinned = after["when"], after["is_pinned"]
    changes.note([record.pk])


def inherit(new: Record, old: Record, author: str) -> None:
    """Give a shared record, or a reviewer's wording, the cues of the record that it is made from."""
    if current := find_current(old):
        revise(new, author, when=current.when, held=current.held, is_vouched=current.is_vouched)
