"""What a distillation would send and cost, given what has been paid for already. Nothing here spends."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.conf import settings

from foundation.core.batches import batched
from foundation.core.errors import Invalid
from foundation.core.validation import ModelName, Strict, validate
from foundation.gateway.models import Call, CallState
from foundation.gateway.prices import find_tariff
from foundation.jobs.models import OPEN_STATES
from memory import storage
from memory.core.records import Status
from memory.models import Record, Session
from sessions.core.judging import FAILURES
from sessions.core.preparing import ReadySession
from sessions.core.requests import SentTurn, Span, build_request, digest_request, pack, split_turn
from sessions.models import Batch, SentSpan


@dataclass(frozen=True)
class Material:
    """A session's usable turns, stored or not."""

    agent: str
    session: str
    turns: list[SentTurn]


@dataclass(frozen=True)
class Part:
    """One request."""

    session: str
    spans: list[Span]
    request: dict[str, Any]
    max_cost_usd: Decimal | None

    @property
    def digest(self) -> str:
        return digest_request(self.request)


class _Choice(Strict):
    model: ModelName


def choose_model(model: str | None) -> str:
    if not (model := (model or "").strip() or settings.FALLBACK_MODEL):
        raise Invalid("Distillation needs a model. Name one, or set ALEMBIC_FALLBACK_MODEL.", field="model")
    return validate(_Choice, {"model": model}).model


def as_turn(record: Record) -> SentTurn:
    return SentTurn(
        record.source_key or f"{record.session}\n{record.ident}", record.data["role"], record.text
    )


def stored_material(session: Session) -> Material:
    return Material(
        session.agent, session.ident, [as_turn(r) for r in session.records.in_status(Status.ACTIVE)]
    )


def read_material(agent: str, session: ReadySession) -> Material:
    """From a file. Where a turn is stored, the store's word on its text and status wins."""
    if any(stored.is_erased for stored in storage.find_sessions(agent, [session.id]).values()):
        return Material(agent, session.id, [])
    turns = []
    for some in batched(session.turns, storage.BATCH):
        records = Record.objects.with_status().filter(agent=agent, source_key__in=[turn.key for turn in some])
        stored = {record.source_key: record for record in records}
        for turn in some:
            if (record := stored.get(turn.key)) is None:
                turns.append(SentTurn(turn.key, turn.role, turn.text))
            elif not record.is_withdrawn:
                turns.append(as_turn(record))
    return Material(agent, session.id, turns)


def find_batches(model: str, turns: Iterable[SentTurn]) -> dict[Batch, list[SentSpan]]:
    found = defaultdict(list)
    for some in batched((turn.digest for turn in turns), storage.BATCH):
        for span in (
            SentSpan.objects.filter(turn__in=some, batch__model=model)
            .select_related("batch__job")
            .order_by("id")
        ):
            found[span.batch].append(span)
    return found


def call_of(batch: Batch) -> Call | None:
    return Call.objects.filter(job=batch.job_id, step=batch.step).exclude(state=CallState.RELEASED).first()


@dataclass
class Planner:
    """Takes one session at a time, so that a preview of any size holds little."""

    model: str
    retry: bool = False
    """Whether to pay again for replies that were of no use."""
    job_id: int | None = None
    count: int = 0
    paid_before: int = 0
    max_cost_usd: Decimal | None = None
    _planned: set[int] = field(default_factory=set)
    _digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    def __post_init__(self) -> None:
        self._tariff = find_tariff(self.model)
        self.max_cost_usd = Decimal(0) if self._tariff else None

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()

    def plan(self, material: Material) -> Iterator[Part]:
        turns = [turn for turn in material.turns if hash(turn.digest) not in self._planned]
        self._planned.update(hash(turn.digest) for turn in turns)
        taken = {
            batch: spans
            for batch, spans in find_batches(self.model, turns).items()
            if not self.is_void(batch)
        }
        self.paid_before += len(taken)
        covered = {(span.turn, span.start) for spans in taken.values() for span in spans}
        for spans in pack(
            span for turn in turns for span in split_turn(turn) if (turn.digest, span.start) not in covered
        ):
            request = build_request(spans, self.model)
            part = Part(
                material.session, spans, request, self._tariff.highest_cost(request) if self._tariff else None
            )
            self.count += 1
            self._digest.update(f"{part.digest} {part.max_cost_usd}".encode())
            if self.max_cost_usd is not None and part.max_cost_usd is not None:
                self.max_cost_usd += part.max_cost_usd
            yield part

    def plan_all(self, materials: Sequence[Material]) -> list[Part]:
        return [part for material in materials for part in self.plan(material)]

    def is_void(self, batch: Batch) -> bool:
        """Whether its turns may be sent again: nothing was billed for them, or a person asked for that."""
        is_ours = self.job_id is not None and batch.job_id == self.job_id
        if batch.outcome:
            return self.retry and batch.outcome in FAILURES and not is_ours
        is_held = batch.job is not None and batch.job.state in OPEN_STATES and not is_ours
        return not is_held and call_of(batch) is None
