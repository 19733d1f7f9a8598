from django import template

from employees.models import Run
from employees.runs import list_runs
from memory.models import Record

register = template.Library()


@register.simple_tag
def runs_that_saw(record: Record) -> list[Run]:
    """For a record's page, whose own app knows nothing of employees."""
    return list(list_runs(record=record)[:10])
