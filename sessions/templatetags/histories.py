from django import template

from foundation.accounts.actors import Actor
from sessions.local import services

register = template.Library()


@register.simple_tag
def found_histories(actor: Actor) -> list[services.FoundHistory]:
    return services.find_histories(actor=actor) if services.may_look(actor) else []
