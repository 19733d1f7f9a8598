"""What a distillation would send and cost, given what has been paid for already. Nothing here spends."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.conf import settings
from django.utils import timezone
from more_itertools import flatten, map_reduce

from alembic_client.errors import Invalid
from distillation.core.check import FAILURES
from distillation.core.dumps import cut_turn
from distillation.core.requests import RequestLimits, build_request
from distillation.core.spans import SentTurn, Span, pack
from distillation.models import Batch, SentSpan
from distillation.turns import SessionTurns, in_groups
from foundation.core.money import format_optional_usd
from foundation.core.validation import check_model
from foundation.db import any_of
from foundation.gateway.facts import find_facts
from foundation.gateway.messages import Request
from foundation.gateway.models import Call, CallState
from foundation.gateway.prices import find_tariff
from foundation.gateway.provider import encode
from foundation.jobs.models import OPEN_STATES
from memory.access import private_spaces

REQUESTS_PER_PAGE = 20
HANDED_OUT_FOR = timedelta(minutes=30)


@dataclass(frozen=True)
class PlannedRequest:
    """A request that a distillation would send, with its highest cost."""

    session: str
    spans: list[Span]
    request: Request
    max_cost_usd: Decimal | None
    space: str = ""
    project: str = ""

    @property
    def body(self) -> dict[str, Any]:
        """The request as it goes to the provider."""
        return encode(self.request)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(
            json.dumps({"model": self.request.model} | self.body, sort_keys=True).encode()
        ).hexdigest()


def choose_model(model: str | None) -> str:
    if not (model := (model or "").strip() or settings.FALLBACK_MODEL):
        raise Invalid("Distillation needs a model. Name one, or set ALEMBIC_FALLBACK_MODEL.", field="model")
    return check_model(model)


def find_batches(model: str | None, turns: Iterable[SentTurn], space: str) -> dict[Batch, list[SentSpan]]:
    """Find the batches that hold these turns, from one model or with None from any.

    A reply serves every space that has its turns, unless it was paid for in a private one.
    """
    spans = defaultdict(list)
    for span in SentSpan.objects.filter(turn__in=any_of(turn.digest for turn in turns)).order_by("id"):
        spans[span.batch_id].append(span)
    # Of its job only the state: the rest lists every request, and there would be a copy of that for each.
    batches = Batch.objects.filter(pk__in=any_of(spans)).select_related("job")
    if model is not None:
        batches = batches.filter(model=model, submitter="")
    batches = batches.exclude(space__in=any_of(private_spaces() - {space}))
    batches = batches.only(
        "model", "session", "outcome", "handed_out_at", "submitter", "job__state"
    ).order_by("id")
    return {batch: spans[batch.pk] for batch in batches}


def ranges_of(batches: Iterable[list[SentSpan]]) -> Mapping[str, list[range]]:
    """Return the ranges that these batches have taken of each turn, by its digest."""
    spans = (span for span in flatten(batches) if not span.is_context)
    return map_reduce(spans, lambda span: span.turn, lambda span: range(span.start, span.end))


def call_of(batch: Batch) -> Call | None:
    return Call.objects.filter(job=batch.job_id, step=batch.step).exclude(state=CallState.RELEASED).first()


@dataclass
class Planner:
    """The planner of a distillation's requests. It takes one session at a time, so a preview holds little."""

    model: str
    retry: bool = False
    """Whether to pay again for replies that were of no use."""
    job_id: int | None = None
    agreed_limits: RequestLimits | None = None
    """A job sends the requests that it showed, whatever has been learnt of the model since."""
    trusts_any_model: bool = False
    """Where nobody asks for a second reading, a turn that another model has read is left."""
    with_skipped: bool = False
    """Whether to send the sessions that seem to hold nothing too."""
    skipped: int = 0
    count: int = 0
    sessions: int = 0
    earlier: Counter[str] = field(default_factory=Counter)
    """The requests that are not sent again, by what became of them: answered, unusable, unresolved or under way."""
    max_cost_usd: Decimal | None = None
    likely_cost_usd = Decimal(0)
    _planned: set[int] = field(default_factory=set)
    _sent: set[tuple[str, int]] = field(default_factory=set)
    _counted: set[int] = field(default_factory=set)
    _digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    def __post_init__(self) -> None:
        self._tariff, self._facts = find_tariff(self.model), find_facts(self.model)
        self.max_cost_usd = Decimal(0) if self._tariff else None
        self._private = private_spaces()
        fitted = self._facts.fit_chore(build_request([], self.model))
        self.limits = self.agreed_limits or RequestLimits.within(
            self._facts.window, fitted.max_tokens, fitted.effort
        )

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()

    @property
    def paid_before(self) -> int:
        return self.earlier["answered"] + self.earlier["unusable"]

    def plan(self, transcripts: Iterable[SessionTurns]) -> Iterator[PlannedRequest]:
        for group in in_groups(transcripts, lambda transcript: len(transcript.turns)):
            by_space = map_reduce(group, lambda one: one.space, lambda one: one.turns)
            covered = {
                space: self._find_covered(list(flatten(same)), space) for space, same in by_space.items()
            }
            for transcript in group:
                self.sessions += 1
                if transcript.skip_reason and not self.with_skipped:
                    self.skipped += 1
                    continue
                # A private space's replies serve no other, so its turns don't count as another's.
                own = transcript.space if transcript.space in self._private else ""
                turns = [turn for turn in transcript.turns if hash(own + turn.digest) not in self._planned]
                self._planned.update(hash(own + turn.digest) for turn in turns)
                size = self.limits.max_bytes
                spans = (
                    span
                    for turn in turns
                    for span in cut_turn(turn, size, covered[transcript.space].get(turn.digest, ()))
                )
                for some in pack(spans, size, transcript.turns):
                    if not any(
                        (span.turn.digest, span.start) in self._sent for span in some if not span.is_context
                    ):
                        yield self._price(transcript, some)

    def _find_covered(self, turns: list[SentTurn], space: str) -> Mapping[str, list[range]]:
        taken = {
            batch: spans
            for batch, spans in self.find_batches(turns, space).items()
            if not self.is_void(batch)
        }
        self.earlier.update(_fate(batch) for batch in taken if batch.pk not in self._counted)
        self._counted.update(batch.pk for batch in taken)
        # A job that is taken up again must cut the same requests as it showed, so its own count as not yet taken.
        own = [
            batch
            for batch in taken
            if self.agreed_limits and batch.job_id == self.job_id and not self.trusts_any_model
        ]
        self._sent |= {
            (span.turn, span.start) for batch in own for span in taken.pop(batch) if not span.is_context
        }
        return ranges_of(taken.values())

    def find_batches(self, turns: Iterable[SentTurn], space: str) -> dict[Batch, list[SentSpan]]:
        return find_batches(None if self.trusts_any_model else self.model, turns, space)

    def _price(self, transcript: SessionTurns, spans: list[Span]) -> PlannedRequest:
        request = replace(
            build_request(spans, self.model, transcript.project),
            max_tokens=self.limits.max_tokens,
            effort=self.limits.effort,
        )
        self.likely_cost_usd += self._tariff.likely_cost(request, self._facts) if self._tariff else 0
        cost = self._tariff.highest_cost(request) if self._tariff else None
        part = PlannedRequest(transcript.session, spans, request, cost, transcript.space, transcript.project)
        self.count += 1
        self._digest.update(f"{part.digest} {cost}".encode())
        if self.max_cost_usd is not None and cost is not None:
            self.max_cost_usd += cost
        return part

    def is_void(self, batch: Batch) -> bool:
        """Tell whether a batch's turns may be sent again: nothing was billed, or a person asked for that."""
        is_ours = self.job_id is not None and batch.job_id == self.job_id
        if batch.handed_out_at:
            is_overdue = batch.handed_out_at < timezone.now() - HANDED_OUT_FOR
            return batch.outcome in FAILURES if batch.outcome else is_overdue
        if batch.outcome:
            return self.retry and batch.outcome in FAILURES and not is_ours
        is_held = batch.job is not None and batch.job.state in OPEN_STATES and not is_ours
        return not is_held and call_of(batch) is None


def _fate(batch: Batch) -> str:
    if batch.outcome:
        return "unusable" if batch.outcome in FAILURES else "answered"
    if (call := call_of(batch)) and call.state == CallState.SETTLED:
        return "unusable" if call.response is None else "answered"
    return (
        "under_way" if batch.handed_out_at or (batch.job and batch.job.state in OPEN_STATES) else "unresolved"
    )


@dataclass(frozen=True)
class Plan:
    """A dry run: the totals, and one page of the requests."""

    planner: Planner
    parts: list[PlannedRequest]
    later: int | None
    """Where the next page starts."""
    prices: dict[str, str | None]
    """Of every request, by its digest."""


def make_plan(
    transcripts: Iterable[SessionTurns],
    model: str,
    *,
    retry: bool = False,
    with_skipped: bool = False,
    first: int = 0,
    limit: int = REQUESTS_PER_PAGE,
) -> Plan:
    planner, parts, prices = Planner(model, retry, with_skipped=with_skipped), [], {}
    for number, part in enumerate(planner.plan(transcripts)):
        prices[part.digest] = format_optional_usd(part.max_cost_usd)
        if first <= number < first + limit:
            parts.append(part)
    return Plan(planner, parts, first + limit if planner.count > first + limit else None, prices)
