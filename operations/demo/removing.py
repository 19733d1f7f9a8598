"""Taking the examples out again."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from alembic_client.errors import NotFound
from distillation.models import Batch
from employees.models import Employee
from employees.services import save_employee, set_archived
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import exclusive
from foundation.jobs.models import Job
from memory.access import memory_lock
from memory.erasure.reach import SharedChoice
from memory.models import Record, Session
from memory.projects.models import Placement
from memory.queries import list_records
from memory.recall import EXAMPLE_PROJECT
from operations.demo import ACTOR, AGENT
from operations.demo.activity import remove_activity
from operations.erasure.services import erase_many
from operations.erasure.sessions import hide_session
from skills.models import Skill
from skills.services import list_skills, remove_skill


@dataclass(frozen=True)
class Examples:
    """What a removal takes. An employee that someone has edited is theirs, and so is a skill that theirs use."""

    records: list[Record]
    sessions: list[Session]
    employees: list[Employee]
    skills: list[Skill]

    def __bool__(self) -> bool:
        return any([self.records, self.sessions, self.employees, self.skills])


def list_example_sessions(actor: Actor) -> QuerySet[Session]:
    return Session.objects.visible_to(actor).filter(is_example=True, is_erased=False)


def find_examples(actor: Actor) -> Examples:
    sessions = list_example_sessions(actor)
    hired = Employee.objects.filter(is_example=True)
    employees = hired.filter(version=1).order_by("slug")
    others = Employee.objects.exclude(pk__in=employees)
    skills = list_skills().filter(is_example=True).exclude(employees__in=others)
    records = _list_records(actor, [AGENT, *hired.values_list("slug", flat=True)], sessions)
    return Examples(list(records), list(sessions), list(employees), list(skills))


def _list_records(actor: Actor, spaces: list[str], sessions: QuerySet[Session]) -> QuerySet[Record]:
    is_example = Q(space__in=spaces) & (Q(project=EXAMPLE_PROJECT) | Q(author=ACTOR.name))
    for session in sessions:
        is_example |= Q(space=session.space, session=session.ident)
    return list_records(actor=actor).filter(is_example, erasure=None)


def remove_examples(*, actor: Actor, inline: bool = False) -> tuple[Examples, Job | None]:
    """Remove all of the examples or none. Return them, and the job that finishes erasing their records."""
    actor.require(Role.ADMIN, "remove the examples")
    with memory_lock():
        examples, job = find_examples(actor), None
        if not examples:
            raise NotFound("There are no examples to remove.")
        remove_activity(ACTOR, examples.records)
        if examples.records:
            job = erase_many(
                actor=actor,
                records=examples.records,
                reason="An example.",
                shared=SharedChoice.ERASE,
                inline=inline,
            )
        for session in examples.sessions:
            hide_session(session)
            Batch.objects.filter(space=session.space, session=session.ident, job=None).delete()
        # Or the tombstones would keep the examples' project in every list.
        Placement.objects.filter(record__in=examples.records).delete()
        with exclusive("skills"), exclusive("employees"):
            for employee in examples.employees:
                _dismiss(actor, employee)
            for skill in examples.skills:
                remove_skill(actor=actor, name=skill.name)
    return examples, job


def _dismiss(actor: Actor, employee: Employee) -> None:
    """Delete an employee, or archive one that has runs or chats, since those account for what was spent."""
    if not (employee.runs.exists() or employee.conversations.exists()):
        employee.delete()
        return
    bare = employee.definition.model_copy(update={"skills": [], "schedule": []})
    save_employee(actor=actor, definition=bare, based_on=employee.version)
    set_archived(actor=actor, slug=employee.slug, archived=True)
