"""An example plugin: one tool and one prompt section."""

from datetime import date

from pydantic import BaseModel

from employees.models import Employee
from employees.tools import Tool, ToolContext


class Day(BaseModel):
    day: date


def weekday(context: ToolContext, given: Day) -> str:
    return f"{given.day:%A}"


WEEKDAY = Tool("weekday", "Give the day of the week of a date.", Day, weekday)


def house_style(employee: Employee) -> str:
    """Return the same text for the same inputs, or every compaction loses the provider's cache."""
    return f"## House style\n\nWrite in plain words, and sign as {employee.name}."
