from django import template
from django.db.models import Q

from conversations.models import Conversation
from conversations.services import list_conversations
from memory.models import Record

register = template.Library()


@register.simple_tag
def chats_that_saw(record: Record) -> list[Conversation]:
    in_prompt, in_result = record.segments.values("conversation"), record.tool_results.values("conversation")
    return list(list_conversations().filter(Q(pk__in=in_prompt) | Q(pk__in=in_result))[:20])
