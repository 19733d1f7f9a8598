from django import template

from alembic_client.documents.kinds import KINDS
from alembic_client.histories.readers import FORMATS
from foundation.accounts.actors import Actor
from memory.spaces.services import SpaceView, list_history_destinations

register = template.Library()


@register.filter
def source_label(name: str) -> str:
    known = FORMATS.get(name) or KINDS.get(name)
    return known.label if known else name or "Written"


@register.simple_tag
def history_spaces(actor: Actor) -> list[SpaceView]:
    return list_history_destinations(actor)
