from django import template

from foundation.accounts.actors import Actor
from memory.spaces.services import SpaceView, list_history_destinations
from sessions.core.readers import FORMATS

register = template.Library()


@register.filter
def source_label(name: str) -> str:
    return FORMATS[name].label if name in FORMATS else name or "Written"


@register.simple_tag
def history_spaces(actor: Actor) -> list[SpaceView]:
    return list_history_destinations(actor)
