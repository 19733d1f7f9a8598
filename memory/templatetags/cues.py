from typing import Any

from django import template
from django.db.models import prefetch_related_objects

from foundation.accounts.actors import Actor
from memory.access import closed_spaces
from memory.core.cues import describe_cues, join_cues
from memory.core.records import KNOWLEDGE
from memory.cues import services, sets
from memory.cues.models import CueSet
from memory.cues.trials import CueTrial, StoredCommands
from memory.models import Record
from memory.spaces.notes import list_cue_sets

register = template.Library()
register.filter("in_plain_words", describe_cues)
register.simple_tag(services.count_waiting, name="count_waiting_for_cues")
register.simple_tag(sets.find_current, name="current_cues")


@register.simple_tag
def cue_state(record: Record, actor: Actor) -> dict[str, Any]:
    """Return a record's current cues and their history, or nothing if its store has none."""
    if record.store not in KNOWLEDGE or record.is_erased:
        return {}
    prefetch_related_objects([record], "cue_sets")
    history = list_cue_sets(record, closed_spaces(actor))
    current = history[-1] if history else CueSet()
    return {"current": current, "history": history, "version": len(record.cue_sets.all())}


@register.simple_tag
def try_cue_set(
    cues: CueSet, record: Record, actor: Actor, commands: StoredCommands | None = None
) -> list[CueTrial]:
    return (commands or StoredCommands(actor, record.project)).try_cues(join_cues(cues.when, cues.held))


@register.filter
def never_fired(trials: list[CueTrial] | None) -> list[str]:
    return [one["cue"] for one in trials or () if not one["stopped"]]
