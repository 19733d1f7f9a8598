from django import template

from conversations.models import Conversation, has_exposure
from conversations.services import list_conversations
from foundation.accounts.actors import Actor
from memory.models import Record

register = template.Library()


@register.simple_tag
def chats_that_saw(actor: Actor, record: Record) -> list[Conversation]:
    return list(list_conversations(actor=actor).filter(has_exposure(record.exposures.all()))[:20])
