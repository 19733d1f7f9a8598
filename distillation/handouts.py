"""Distilling with a person's own coding agent: one request is handed out, and its reply passes the usual check."""

import re
from collections.abc import Iterator
from typing import NotRequired

from django.db.models import F, QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.errors import Conflict, Invalid, NotFound, TooLarge
from alembic_client.names import MAX_REPLY
from alembic_client.text import quoted
from distillation import batches
from distillation.claims import collect
from distillation.core.check import FAILURES, ReplyOutcome, judge_reply
from distillation.core.requests import INSTRUCTIONS_FOR_RECORDS, choose_instructions, write_transcript
from distillation.core.spans import Span
from distillation.cues import handouts as cue_handouts
from distillation.cues.requests import take_reply
from distillation.models import Batch, CueRequest
from distillation.plan import HANDED_OUT_FOR, PlannedRequest, Planner
from distillation.turns import SessionTurns, load_session, load_sessions
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_model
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


def list_undistilled(space: str, actor: Actor) -> QuerySet[Session]:
    """List the sessions that have turns left to distil, newest first, since those matter most."""
    sessions = Session.objects.visible_to(actor).filter(space=space, is_erased=False)
    return sessions.filter(distilled_turns__lt=F("turns")).order_by("-ended_at", "-id")


def hand_out(*, actor: Actor, space: str) -> Handout:
    """Hand out the next request.

    Fresh work comes first, and then what was handed out and has not come back, so that a loop always ends with
    all done. Records that wait for cues come after the sessions.
    """
    actor.require(Role.MEMBER, "distil")
    sessions = list(list_undistilled(require_writable(actor, space), actor))
    planner, taken, left = Planner("", retry=True, trusts_any_model=True), None, 0
    for place, transcript in enumerate(load_sessions(sessions, actor)):
        parts: list[PlannedRequest] = list(planner.plan([transcript]))
        if not parts:
            collect(transcript, None, actor)
        for part in parts:
            if taken:
                left += 1
            elif batch := batches.open_batch(part, planner, timezone.now()):
                taken = batch, part.spans, transcript
        if left >= COUNTED_REQUESTS:
            left += len(sessions) - place - 1
            break
    out = (
        Batch.objects.filter(space=space, outcome="", spans__isnull=False)
        .exclude(handed_out_at=None)
        .distinct()
    )
    if not (taken := taken or next(_take_again(out, actor), None)):
        return _hand_out_records(actor, space)
    batch, spans, transcript = taken
    left += cue_handouts.count_left(actor, space)
    left += out.filter(handed_out_at__gte=timezone.now() - HANDED_OUT_FOR).exclude(pk=batch.pk).count()
    text = write_transcript(spans, transcript.project)
    return {"id": str(batch.pk), "instructions": choose_instructions(spans), "transcript": text, "left": left}


def _hand_out_records(actor: Actor, space: str) -> Handout:
    if not (taken := cue_handouts.take_next(actor, space)):
        return {"id": None, "instructions": "", "transcript": "", "left": 0}
    request, listing = taken
    left = max(cue_handouts.count_left(actor, space) - 1, 0)
    return {"id": request.step, "instructions": INSTRUCTIONS_FOR_RECORDS, "transcript": listing, "left": left}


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
    actor.require(Role.MEMBER, "distil")
    if len(reply) > MAX_REPLY:
        raise TooLarge(f"A reply can be at most {MAX_REPLY:,} characters long.")
    handed = Batch.objects.filter(space=require_writable(actor, space)).exclude(handed_out_at=None)
    if request := cue_handouts.find_handed_out(space, ident):
        return _submit_cues(request, actor, model, reply)
    if not (batch := handed.filter(pk=int(ident)).first() if re.fullmatch(r"[0-9]{1,15}", ident) else None):
        raise NotFound(
            f"No request {quoted(ident)} was handed out for {quoted(space)}. Ask for the next one."
        )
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
