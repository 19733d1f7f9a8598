from django import template

from employees.models import Run
from employees.runs import list_runs
from foundation.accounts.actors import Actor
from memory.models import Record

register = template.Library()


@register.simple_tag
def runs_that_saw(actor: Actor, record: Record) -> list[Run]:
    """List the runs that saw a record, for its page, whose own app knows nothing of employees."""
    return list(list_runs(actor=actor, record=record)[:10])
