from django import template

from conversations.models import Conversation, has_exposure
from conversations.services import list_conversations
from conversations.tools import list_left_out, registry
from employees.models import Employee
from foundation.accounts.actors import Actor
from memory.models import Record

register = template.Library()


@register.simple_tag
def chats_that_saw(actor: Actor, record: Record) -> list[Conversation]:
    return list(list_conversations(actor=actor).filter(has_exposure(record.exposures.all()))[:20])


@register.simple_tag
def tools_left_out(employee: Employee) -> dict[str, str]:
    return list_left_out(employee.definition, list(registry(Conversation(employee=employee))))
