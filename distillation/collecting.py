"""From the replies that a session has had to its claims in review."""

from collections import Counter
from dataclasses import dataclass

from distillation.batches import recover
from distillation.claims import note_progress, write_claims
from distillation.models import Batch, Claim
from distillation.plan import find_batches
from distillation.turns import SessionTurns
from foundation.accounts.actors import Actor


@dataclass(frozen=True)
class Collected:
    batches: list[Batch]
    claims: list[Claim]
    written: Counter[str]


def collect(material: SessionTurns, model: str | None, actor: Actor, *, write: bool = True) -> Collected:
    """Safe to repeat. With no model, every model's replies count."""
    found = find_batches(model, material.turns, material.space)
    for batch, spans in found.items():
        if not batch.outcome:
            recover(batch, spans, material)
    claims = list(
        Claim.objects.visible_to(actor).filter(batch__in=list(found)).select_related("batch").order_by("id")
    )
    written = write_claims(material, (one for one in claims if write and not one.reason), actor.name)
    if write:
        note_progress(material, found)
    return Collected(list(found), claims, written)
