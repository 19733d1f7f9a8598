"""Which records a request for cues may hold, what it says of them, and what comes of its reply."""

import json
from collections.abc import Collection, Sequence

from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import chunked, map_reduce

from alembic_client.masking import mask
from alembic_client.names import ERASED
from distillation.core.check import FAILURES, ReplyOutcome, read_reply
from distillation.models import CueRequest
from distillation.plan import HANDED_OUT_FOR
from foundation.accounts.actors import Actor
from foundation.db import any_of
from foundation.gateway.ledger import erase_replies
from foundation.gateway.models import Call, CallState
from foundation.jobs.models import OPEN_STATES
from memory.access import memory_lock
from memory.core.cues import salvage_cues
from memory.core.records import DETAIL_KEYS
from memory.cues.services import add_from_model, list_waiting
from memory.models import Record

RECORDS_IN_A_REQUEST = 10
MAX_FIELD = 1000


def list_free(actor: Actor, space: str = "", project: str = "", *, failed_with: str = "") -> QuerySet[Record]:
    """List the waiting records that no request holds. With a model's name, leave out those that it failed on."""
    taken = [one for one in CueRequest.objects.filter(outcome="").select_related("job") if _is_under_way(one)]
    if failed_with:
        taken += CueRequest.objects.filter(model=failed_with, outcome__in=list(FAILURES))
    keys = any_of(key for request in taken for key in request.records)
    return list_waiting(actor, space, project).exclude(pk__in=keys)


def _is_under_way(request: CueRequest) -> bool:
    """Whether a reply may still come. A call that may have been billed counts, until an admin resolves it."""
    if request.handed_out_at:
        return request.handed_out_at > timezone.now() - HANDED_OUT_FOR
    if request.job and request.job.state in OPEN_STATES:
        return True
    return list_calls(request).filter(state__in=(CallState.RESERVED, CallState.UNKNOWN)).exists()


def list_calls(request: CueRequest) -> QuerySet[Call]:
    return Call.objects.filter(job=request.job_id, step=request.step)


def pack(records: QuerySet[Record]) -> list[tuple[str, list[int]]]:
    """Divide records into requests, each with its one space and their keys."""
    by_space = map_reduce(records.values_list("space", "pk"), lambda row: row[0], lambda row: row[1])
    return [(space, some) for space, keys in by_space.items() for some in chunked(keys, RECORDS_IN_A_REQUEST)]


def write_listing(actor: Actor, space: str, keys: Sequence[int]) -> str:
    """Write what a model reads of those of these records that still wait."""
    records = list_waiting(actor, space).in_bulk(keys)
    return "\n".join(_write_line(place, records[key]) for place, key in enumerate(keys, 1) if key in records)


def _write_line(place: int, record: Record) -> str:
    fields = {"id": str(place), "kind": record.store, "project": record.project, "text": record.text}
    for key in DETAIL_KEYS:
        value = record.data.get(key) or ""
        fields[key] = value if isinstance(value, str) else "; ".join(value)
    # What a person wrote is stored as it is, so it may hold a secret.
    return json.dumps(
        {key: mask(text)[0][:MAX_FIELD] for key, text in fields.items() if text}, ensure_ascii=False
    )


def take_reply(request: CueRequest, actor: Actor, reply: str, stop_reason: str) -> ReplyOutcome:
    """Store the cues of a request's first usable reply. A record that it leaves out is not offered again."""
    outcome, answers = read_reply(reply, stop_reason)
    if outcome in FAILURES:
        return outcome
    given = {str(answer.get("id")): answer.get("when") for answer in answers}
    cues = {key: salvage_cues(given.get(str(place))) for place, key in enumerate(request.records, 1)}
    with memory_lock():
        waiting = CueRequest.objects.filter(pk=request.pk, outcome="")
        if waiting.exists():
            erase_replies(
                list_calls(request), ERASED
            )  # From here on the cues are kept with their records alone.
            waiting.update(outcome=outcome, cued=add_from_model(actor=actor, space=request.space, cues=cues))
    request.refresh_from_db()
    return outcome


def erase_replies_about(keys: Collection[int]) -> None:
    """Erase the paid replies about these records that are still to be read. The others were erased once read."""
    for request in CueRequest.objects.filter(outcome="").exclude(job=None):
        if set(request.records) & set(keys):
            erase_replies(list_calls(request), ERASED)
