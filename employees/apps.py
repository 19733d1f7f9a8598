from typing import Any

from django.apps import AppConfig

from skills.signals import skill_changed


class EmployeesConfig(AppConfig):
    name = "employees"

    def ready(self) -> None:
        skill_changed.connect(_hold_schedules)


def _hold_schedules(skill: Any, actor: Any, **_: object) -> None:
    from employees.schedules.declarations import hold_for_skill  # Slow to import.

    hold_for_skill(skill, actor)
