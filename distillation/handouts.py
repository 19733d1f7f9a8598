"""Distilling with a person's own coding agent: one request is handed out, and its reply passes the usual check."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NotRequired

from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import flatten
from typing_extensions import TypedDict

from alembic_client.distilling.shapes import Outlook
from alembic_client.documents.kinds import DOCUMENT_PREFIX
from alembic_client.errors import Conflict, Invalid, NotFound, TooLarge
from alembic_client.names import MAX_REPLY
from alembic_client.text import quoted
from distillation import batches
from distillation.claims import collect
from distillation.core.check import FAILURES, ReplyOutcome, judge_reply
from distillation.core.dumps import DumpSpan
from distillation.core.requests import (
    INSTRUCTIONS_FOR_RECORDS,
    SCHEMA,
    SCHEMA_FOR_RECORDS,
    choose_instructions,
    write_transcript,
)
from distillation.core.spans import Span
from distillation.core.worth import SKIP_REASONS
from distillation.cues import handouts as cue_handouts
from distillation.cues.requests import take_reply
from distillation.models import Batch, CueRequest, SentSpan
from distillation.plan import HANDED_OUT_FOR, PlannedRequest, Planner
from distillation.surveys import list_undistilled, survey
from distillation.turns import SessionTurns, load_session, load_sessions
from distillation.waiting import count_own_sessions
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.tokens import estimate_tokens
from foundation.core.validation import check_model
from foundation.db import save_changes
from foundation.gateway.messages import Stop
from memory.access import require_writable
from memory.models import Session
from sessions.services import get_session

COUNTED_REQUESTS = 200
"""Past so many, each further session counts as one request, so that a large history is not read for every one."""
_MALFORMED = 'The reply is not one JSON object of the form {"records": [...]}. Submit it again.'


class Handout(TypedDict):
    id: str | None
    instructions: str
    transcript: str
    left: int
    """How many requests wait besides this one."""
    schema: NotRequired[dict[str, Any]]
    """The reply's JSON Schema, which a provider's strict mode accepts."""


_NOTHING = Handout(id=None, instructions="", transcript="", left=0)


class Submitted(TypedDict):
    kept: int
    dropped: int
    new: int
    is_repeat: bool
    """An earlier reply had been taken, and these are its counts."""
    reasons: list[str]
    """Why each dropped claim was dropped."""
    cued: NotRequired[int]
    """Of a request for cues, which makes no claims, how many records got some."""


def _list_waiting(
    actor: Actor, space: str, with_skipped: bool, only: Collection[str] | None
) -> list[Session]:
    actor.require(Role.MEMBER, "distil")
    sessions = list_undistilled(require_writable(actor, space), actor, with_skipped=with_skipped)
    if only is not None:
        sessions = sessions.filter(ident__in=only)
    survey(sessions, actor)
    return list(sessions)


def _make_planner() -> Planner:
    return Planner("", retry=True, trusts_any_model=True, with_skipped=True)


def _list_unanswered(space: str) -> QuerySet[Batch]:
    batches = Batch.objects.filter(space=space, outcome="", spans__isnull=False)
    return batches.exclude(handed_out_at=None).distinct()


def _list_out(space: str) -> QuerySet[Batch]:
    return _list_unanswered(space).filter(handed_out_at__gte=timezone.now() - HANDED_OUT_FOR)


def _list_tries(space: str) -> dict[tuple[str, int], int]:
    """For each span that was handed out and got no reply, its batch's key, which is higher for a later try."""
    spans = SentSpan.objects.filter(batch__in=_list_unanswered(space), is_context=False).order_by("batch")
    return {(turn, start): key for turn, start, key in spans.values_list("turn", "start", "batch")}


def _own_spans(part: PlannedRequest) -> list[Span]:
    return [span for span in part.spans if not span.is_context]


def look_ahead(
    *, actor: Actor, space: str, with_skipped: bool = False, only: Collection[str] | None = None
) -> Outlook:
    """Say what handing out all of a space's requests would send, and what it would leave out.

    `only` narrows it to these sessions.
    """
    planner, sessions, tokens, pasted = _make_planner(), set(), 0, 0
    for part in planner.plan(load_sessions(_list_waiting(actor, space, with_skipped, only), actor)):
        sessions.add(part.session)
        tokens += estimate_tokens(choose_instructions(part.spans) + write_transcript(part.spans))
        pasted += sum(estimate_tokens(span.text) for span in part.spans if isinstance(span, DumpSpan))
    listings = cue_handouts.list_fresh(actor, space) if only is None else []
    unfinished = list_undistilled(space, actor, with_skipped=True)
    skipped = [] if with_skipped or only is not None else unfinished.exclude(skip_reason="")
    documents = sum(one.startswith(DOCUMENT_PREFIX) for one in sessions)
    return {
        "sessions": len(sessions) - documents,
        "documents": documents,
        "requests": planner.count + len(listings),
        "tokens": tokens + sum(estimate_tokens(INSTRUCTIONS_FOR_RECORDS + one) for one in listings),
        "pasted_tokens": pasted,
        "out": _list_out(space).count() + len(cue_handouts.list_out(actor, space)),
        "skipped": [
            {"session": one.ident, "title": one.title, "reason": SKIP_REASONS[one.skip_reason]}
            for one in skipped
        ],
        "elsewhere": [name for name in count_own_sessions(actor) if name != space],
    }


def hand_out(
    *,
    actor: Actor,
    space: str,
    with_skipped: bool = False,
    fresh: bool = False,
    only: Collection[str] | None = None,
) -> Handout:
    """Hand out the next request.

    Fresh work comes first, and then what was handed out and has not come back, so that a loop always ends with
    all done and requests that always fail hold up no others. Records that wait for cues come after the sessions.
    With `fresh`, for a caller that gives back what it can't answer, nothing is handed out twice and nothing is
    counted. With it, `only` names the sessions to take, and leaves out the records.
    """
    sessions = _list_waiting(actor, space, with_skipped, only)
    planner, taken, left = _make_planner(), None, 0
    tried, again = _list_tries(space), []
    # One at a time, since the first few are enough.
    for place, transcript in enumerate(flatten(load_sessions([one], actor) for one in sessions)):
        parts: list[PlannedRequest] = list(planner.plan([transcript]))
        if not parts:
            collect(transcript, None, actor)
        for part in parts:
            if taken:
                left += 1
            elif last_try := max(tried.get((one.turn.digest, one.start), 0) for one in _own_spans(part)):
                again.append((last_try, part, transcript))
            elif batch := batches.open_batch(part, planner, timezone.now()):
                taken = batch, part.spans, transcript
                if fresh:
                    return _handout_of(*taken, left=0)
        if left >= COUNTED_REQUESTS:
            left += len(sessions) - place - 1
            break
    if again and not taken and only is None and cue_handouts.list_untried(actor, space).exists():
        handout = _hand_out_records(actor, space, fresh)
        handout["left"] += 0 if fresh else len(again)
        return handout
    for _, part, transcript in sorted(again, key=lambda one: one[0]):
        if taken:
            left += 1
        elif batch := batches.open_batch(part, planner, timezone.now()):
            taken = batch, part.spans, transcript
            if fresh:
                return _handout_of(*taken, left=0)
    if fresh and only is not None:
        return _NOTHING.copy()
    if fresh or not (taken := taken or next(_take_again(_list_unanswered(space), actor), None)):
        return _hand_out_records(actor, space, fresh)
    left += cue_handouts.count_left(actor, space) + _list_out(space).exclude(pk=taken[0].pk).count()
    return _handout_of(*taken, left=left)


def _handout_of(batch: Batch, spans: list[Span], transcript: SessionTurns, *, left: int) -> Handout:
    text, instructions = write_transcript(spans, transcript.project), choose_instructions(spans)
    return Handout(id=str(batch.pk), instructions=instructions, transcript=text, left=left, schema=SCHEMA)


def _hand_out_records(actor: Actor, space: str, fresh: bool) -> Handout:
    if not (taken := cue_handouts.take_next(actor, space, fresh=fresh)):
        return _NOTHING.copy()
    request, listing = taken
    return {
        "id": request.step,
        "instructions": INSTRUCTIONS_FOR_RECORDS,
        "transcript": listing,
        "left": 0 if fresh else max(cue_handouts.count_left(actor, space) - 1, 0),
        "schema": SCHEMA_FOR_RECORDS,
    }


def _find_handed_out(actor: Actor, space: str, ident: str) -> Batch | CueRequest:
    actor.require(Role.MEMBER, "distil")
    handed = Batch.objects.filter(space=require_writable(actor, space)).exclude(handed_out_at=None)
    batch = handed.filter(pk=int(ident)).first() if re.fullmatch(r"[0-9]{1,15}", ident) else None
    if not (found := batch or cue_handouts.find_handed_out(space, ident)):
        raise NotFound(
            f"No request {quoted(ident)} was handed out for {quoted(space)}. Ask for the next one."
        )
    return found


def give_back(*, actor: Actor, space: str, ident: str) -> None:
    """Make a request overdue, so that its turns are offered again. One that has its reply stays answered."""
    save_changes(_find_handed_out(actor, space, ident), handed_out_at=timezone.now() - 2 * HANDED_OUT_FOR)


def _take_again(out: QuerySet[Batch], actor: Actor) -> Iterator[tuple[Batch, list[Span], SessionTurns]]:
    for batch in out.order_by("handed_out_at"):
        spans, transcript = _reopen(batch, actor)
        if spans:
            Batch.objects.filter(pk=batch.pk).update(handed_out_at=timezone.now())
            yield batch, spans, transcript


def _reopen(batch: Batch, actor: Actor) -> tuple[list[Span], SessionTurns]:
    """Load a batch's spans and session again, without the turns that have been withdrawn since."""
    transcript = load_session(get_session(batch.space, batch.session, actor), actor)
    return batches.rebuild_spans(list(batch.spans.order_by("id")), transcript.turns), transcript


def submit(*, actor: Actor, space: str, ident: str, model: str, reply: str) -> Submitted:
    """Check and store the reply to a request.

    A second reply adds nothing. A malformed one is refused, and may be sent again.
    """
    if len(reply) > MAX_REPLY:
        raise TooLarge(f"A reply can be at most {MAX_REPLY:,} characters long.")
    if isinstance(batch := _find_handed_out(actor, space, ident), CueRequest):
        return _submit_cues(batch, actor, model, reply)
    spans, transcript = _reopen(batch, actor)
    is_repeat = bool(batch.outcome)
    if spans and not is_repeat:
        batch.model, batch.submitter = check_model(model.strip()), actor.name
        outcome, verdicts = judge_reply(reply, Stop.FINISHED, spans, transcript.project)
        if outcome in FAILURES:
            raise Invalid(_MALFORMED)
        batches.keep_verdicts(batch, outcome, verdicts)
        batch.refresh_from_db()
    if batch.outcome in ("", ReplyOutcome.ERASED):
        raise Conflict("That request's turns have been withdrawn, or given to another. Ask for the next one.")
    collected = collect(transcript, None, actor)
    claims = [claim for claim in collected.claims if claim.batch_id == batch.pk]
    reasons = [f"{claim.reason}: {claim.detail or claim.quote}" for claim in claims if claim.reason]
    return {
        "kept": len(claims) - len(reasons),
        "dropped": len(reasons),
        "is_repeat": is_repeat,
        "new": collected.written["new"],
        "reasons": reasons,
    }


def _submit_cues(request: CueRequest, actor: Actor, model: str, reply: str) -> Submitted:
    check_model(model.strip())
    is_repeat = bool(request.outcome)
    if not is_repeat and take_reply(request, actor, reply, Stop.FINISHED) in FAILURES:
        raise Invalid(_MALFORMED)
    return {"kept": 0, "dropped": 0, "is_repeat": is_repeat, "new": 0, "reasons": [], "cued": request.cued}
