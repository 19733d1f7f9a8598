"""Records that outlive an erasure, and lose only what they had from the erased text."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from foundation.jobs.models import Job
from memory import index, storage
from memory.anchors import work
from memory.core.quoting import MAX_QUOTES, QUOTE_KEYS, ClaimQuote, as_fields
from memory.core.records import DETAIL_KEYS, WITHDRAWN, EventKind, Origin, Status, Store
from memory.cues import sets
from memory.models import Citation, Record, Requote
from memory.provenance import changes
from memory.search import queue
from memory.spaces.models import Share
from memory.spaces.shares import list_handovers


@dataclass(frozen=True)
class Support:
    """What a record rests on in place of its erased quotes. It is empty for a person's own words."""

    evidence: list[Citation] = field(default_factory=list)
    """Turns of one other session in its space."""
    original: Record | None = None
    """Or a claim that someone else handed over to it."""

    @property
    def quotes(self) -> list[ClaimQuote]:
        if self.original:
            return self.original.quotes
        return [
            ClaimQuote(
                quote=one.quote, source=one.turn.ident, speaker=one.turn.data["role"], position=one.start or 0
            )
            for one in self.evidence
        ]


def find_support(record: Record, turns: Collection[int], reached: Collection[int]) -> Support | None:
    """Return what another session gives the record, leaving out the turns and records that the erasure reaches."""
    others = record.citations.exclude(turn__standing__status__in=WITHDRAWN).exclude(
        turn__session=record.session
    )
    evidence = [one for one in record.further_evidence if one.turn_id not in turns and one in others]
    if evidence:
        same = [one for one in evidence if one.turn.session == evidence[0].turn.session]
        return Support(evidence=same[:MAX_QUOTES])
    shares = list_handovers().filter(copy=record, original__erasure=None)
    for share in shares.order_by("original"):
        if share.original_id not in reached and share.original.quotes:
            return Support(original=share.original)
    return None


def requote(record: Record, support: Support, details: Mapping[str, Any], job: Job) -> None:
    """Put the support's quotes in place of the record's, inside `memory_lock`.

    `details` are the rationale, steps and tags that a model read in the supporting session.
    """
    session = support.evidence[0].turn.session if support.evidence else ""
    data = {
        key: value for key, value in record.data.items() if key not in (*QUOTE_KEYS, "backing", "cautions")
    }
    if record.origin == Origin.DISTILLED:
        data = _with_details(record, details, session)
    else:  # A reviewer words only the text. The rest is what a model read in the erased session.
        data = {key: value for key, value in data.items() if key not in DETAIL_KEYS}
    data |= as_fields(support.quotes)
    sets.forget_by_model(record)
    work.forget(record)
    index.remove_records([record])
    entry = Requote.objects.create(record=record, job=job, is_open=True)
    Record.objects.filter(pk=record.pk).update(data=data, session=session)
    Requote.objects.filter(pk=entry.pk).update(is_open=False)
    record.data, record.session = data, session
    index.index_records([(record.pk, record)])
    queue.forget([record.pk])
    changes.note([record.pk])
    turns = [one.turn_id for one in support.evidence]
    record.citations.filter(is_quote=True).delete()
    record.citations.filter(turn__in=turns).update(is_quote=True, start=None, end=None, model=None)
    Share.objects.filter(copy=record, is_handover=False).delete()
    Share.objects.filter(copy=record).update(is_copy=False)
    if support.original:
        Share.objects.filter(copy=record, original=support.original).update(is_copy=True)


def _with_details(record: Record, details: Mapping[str, Any], session: str) -> dict[str, Any]:
    tags = [tag for tag in details.get("associations", ()) if not tag.startswith(("session:", "distilled:"))]
    if session:
        tags.append(f"session:{session}")
    data = {key: details[key] for key in (*DETAIL_KEYS, "cautions") if details.get(key)}
    data["associations"] = [*tags, f"distilled:{record.model}"]
    if "submitted_by" in record.data:
        data["submitted_by"] = record.data["submitted_by"]
    if record.store == Store.DECISION:
        data.setdefault("alternatives", [])
    return data


def hand_back(original: Record, author: str) -> None:
    """Let an original stand again in its own space, inside `memory_lock`, since the team's record was erased."""
    Share.objects.filter(original=original, is_handover=True).delete()
    status = Status.APPROVED if original.is_interpretation else Status.ACTIVE
    storage.add_event(original, status, author, "The shared record was erased.", kind=EventKind.RESTORED)
