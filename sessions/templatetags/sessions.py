from django import template

from alembic_client.histories.readers import FORMATS
from foundation.accounts.actors import Actor
from memory.spaces.services import SpaceView, list_history_destinations

register = template.Library()


@register.filter
def source_label(name: str) -> str:
    return FORMATS[name].label if name in FORMATS else name or "Written"


@register.simple_tag
def history_spaces(actor: Actor) -> list[SpaceView]:
    return list_history_destinations(actor)
