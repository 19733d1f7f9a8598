"""Taking what a laptop found when it compared records with one commit."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from django.utils import timezone
from pydantic import Field

from alembic_client.anchors.shapes import State
from alembic_client.masking import mask
from alembic_client.text import clean
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import Strict, Text
from foundation.db import any_of
from memory.access import memory_lock
from memory.anchors.models import Grounding, GroundingEvent
from memory.anchors.services import RESULT_KEYS, list_verifiable
from memory.provenance import changes

Key = Annotated[int, Field(ge=0, le=2**62)]
Commit = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")]
Name = Annotated[Text, Field(max_length=1000)]


class AnchorIn(Strict):
    kind: Literal["path", "edited", "name", "branch", "passage"]
    value: Name
    file: Name | None = None


class ResultIn(Strict):
    key: Key
    revision: Key
    seen: Commit = Field(description="The commit of the last result that the laptop was given.")
    state: State
    reason: Annotated[Text, Field(max_length=4000)]
    cause: Commit
    anchors: list[AnchorIn] = Field(max_length=200)
    base: Commit
    files: list[Name] = Field(max_length=200)
    is_settled: bool


class ResultsIn(Strict):
    commit: Commit
    commit_at: float = Field(ge=0, allow_inf_nan=False)
    results: list[ResultIn] = Field(max_length=1000)


def take_results(actor: Actor, found: ResultsIn) -> int:
    """Store the results of one commit, and return how many were taken.

    One is left out if a person has acted since, or if another laptop has verified a later commit meanwhile.
    """
    actor.require(Role.MEMBER, "store the states of anchors")
    at = datetime.fromtimestamp(min(found.commit_at, timezone.now().timestamp()), UTC)
    results = {result.key: result for result in found.results}
    with memory_lock():
        taken, events = [], []
        for record in list_verifiable(actor).filter(pk__in=any_of(results)):
            grounding, result = record.find_grounding(), results[record.pk]
            if grounding.revision != result.revision or _is_overtaken(grounding, result.seen, at):
                continue
            reason = mask(clean(result.reason))[0]
            if result.state != grounding.state or (grounding.has_moved and reason != grounding.reason):
                events.append(
                    GroundingEvent(
                        record=record,
                        kind=result.state,
                        detail=reason,
                        commit=found.commit,
                        author=actor.name,
                    )
                )
            given = result.model_dump(mode="json", include=set(RESULT_KEYS), exclude_none=True)
            vars(grounding).update(given, reason=reason, commit=found.commit, commit_at=at)
            taken.append(grounding)
        fields = [*RESULT_KEYS, "commit", "commit_at"]
        Grounding.objects.bulk_create(
            taken, 500, update_conflicts=True, unique_fields=["record"], update_fields=fields
        )
        GroundingEvent.objects.bulk_create(events)
        changes.note([event.record_id for event in events])
    return len(taken)


def _is_overtaken(grounding: Grounding, seen: str, at: datetime) -> bool:
    return grounding.commit != seen and grounding.commit_at is not None and grounding.commit_at >= at
