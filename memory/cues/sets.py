"""Keeping the rows of records' cues and pins. Callers have checked who asks, and hold `memory_lock`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from alembic_client.copy import Cues
from foundation.db import any_of
from memory import index
from memory.core.cues import join_cues, subtract_cues
from memory.core.records import INTERPRETATIONS, Draft
from memory.cues.models import CueSet
from memory.models import Record
from memory.provenance import changes

if TYPE_CHECKING:  # Slow to load, and most commands have no use for it.
    from memory.core.logged import LoggedCues

_KEPT = ("when", "held", "is_vouched", "is_pinned")


def find_current(record: Record) -> CueSet | None:
    return CueSet.objects.filter(record=record, is_current=True).first()


def store_drafts(keyed: Sequence[tuple[int, Draft]]) -> None:
    """Store the cues of records that have just been stored."""
    CueSet.objects.bulk_create(
        CueSet(
            record_id=key, when=draft.when, author=draft.author, is_by_model=draft.origin in INTERPRETATIONS
        )
        for key, draft in keyed
        if draft.when
    )


def revise(record: Record, author: str, *, is_by_model: bool = False, **fields: Any) -> None:
    """Change some of `when`, `held`, `is_vouched` and `is_pinned`.

    The same again adds no row. A model's answer always does, since that row keeps it from being asked twice.
    """
    current = find_current(record) or CueSet()
    before = {name: getattr(current, name) for name in _KEPT}
    if (after := before | fields) != before or is_by_model:
        _append(record, [CueSet(record=record, author=author, is_by_model=is_by_model, **after)])


def _append(record: Record, rows: Sequence[CueSet]) -> None:
    for row in rows:
        row.is_current = row is rows[-1]
    with _reindexing([record]):
        CueSet.objects.filter(record=record, is_current=True).update(is_current=False)
        CueSet.objects.bulk_create(rows)
    record.when, record.is_pinned = rows[-1].when, rows[-1].is_pinned
    changes.note([record.pk])


@contextmanager
def _reindexing(records: Sequence[Record]) -> Iterator[None]:
    """Keep the search index in step with a change of asks. An entry is removed by the terms that it was given."""
    index.remove_records(records)
    yield
    index.index_records((record.pk, record) for record in records)


def inherit(new: Record, old: Record, author: str) -> None:
    """Give a shared record, or a reviewer's wording, the cues of the record that it is made from."""
    if (current := find_current(old)) is None:
        return
    # A model's cues get a row of their own, by which an erasure tells them from a person's.
    by_model = _find_by_model(old)
    when, held = (subtract_cues(cues, subtract_cues(cues, by_model)) for cues in (current.when, current.held))
    if when or held:
        revise(new, author, is_by_model=True, when=when, held=held, is_vouched=current.is_vouched)
    revise(new, author, when=current.when, held=current.held, is_vouched=current.is_vouched)


def add_from(record: Record, twin: Record, author: str) -> None:
    """Give a record the cues of one that said the same, and that was handed over to it."""
    if (theirs := find_current(twin)) is None:
        return
    if (own := find_current(record)) is None:
        inherit(record, twin, author)
    else:
        revise(record, author, when=join_cues(own.when, theirs.when), held=join_cues(own.held, theirs.held))


def _find_by_model(record: Record) -> Cues:
    rows = CueSet.objects.filter(record=record, is_by_model=True)
    return join_cues(*(cues for row in rows for cues in (row.when, row.held)))


def list_later(record: Record, history: Sequence["LoggedCues"]) -> list["LoggedCues"]:
    """Return the entries of a log that are newer than all that the record has here."""
    if not history or record.is_erased:
        return []
    current = find_current(record)
    return [one for one in history if current is None or one.at > current.at]


def restore(record: Record, history: Sequence["LoggedCues"]) -> None:
    rows = [
        CueSet(
            record=record,
            when=one.when.cues,
            held=one.held.cues,
            is_vouched=one.vouched,
            is_pinned=one.pinned,
            is_by_model=one.by_model,
            author=one.author,
            at=one.at,
        )
        for one in list_later(record, history)
    ]
    if rows:
        _append(record, rows)


def forget_by_model(record: Record) -> None:
    """Take a model's cues out of a record and its history. The record then waits for new ones, if it has no other."""
    by_model = _find_by_model(record)
    with _reindexing([record]):
        for row in CueSet.objects.filter(record=record):
            when, held = subtract_cues(row.when, by_model), subtract_cues(row.held, by_model)
            if row.is_by_model and not row.is_pinned:
                row.delete()
            else:
                row.when, row.held, row.is_by_model, row.is_vouched = when, held, False, True
                row.save()


def forget(keys: Iterable[int]) -> None:
    """Delete the cues of records that are about to be erased, while the index can still be told their text."""
    rows = CueSet.objects.filter(record__in=any_of(keys))
    with _reindexing([row.record for row in rows.filter(is_current=True).select_related("record")]):
        rows.delete()
