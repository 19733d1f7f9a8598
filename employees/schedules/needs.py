"""What a schedule names that is not there. Without it, a run would be paid for and couldn't do its job."""

from alembic_client.errors import Conflict
from alembic_client.text import quoted
from employees.connectors.services import list_connectors, refresh
from employees.core.definition import Definition, ScheduleDeclaration
from employees.models import Schedule
from employees.webhooks.services import is_registered


def list_missing(definition: Definition, schedule: Schedule | ScheduleDeclaration) -> list[str]:
    missing = []
    for declared in definition.connectors if schedule.tools else ():
        connector = f"the connector {quoted(declared.name)}"
        if server := list_connectors().filter(name=declared.name.lower()).first():
            listed = {tool["name"] for tool in server.tools if "fault" not in tool}
            missing += [
                f"the tool {quoted(name)} of {connector}"
                for name in declared.tools or ()
                if name not in listed
            ]
        else:
            missing.append(connector)
    if schedule.deliver and not is_registered(schedule.deliver):
        missing.append(f"the webhook {quoted(schedule.deliver)}")
    return missing


def require_nothing_missing(schedule: Schedule) -> None:
    if missing := list_missing(schedule.employee.definition, schedule):
        raise Conflict(
            f"Nothing was sent, because this is missing: {', '.join(missing)}. "
            "Ask an admin to add it, or correct the employee's file."
        )


def require_connectors_answer(schedule: Schedule) -> None:
    names = [one.name.lower() for one in schedule.employee.definition.connectors]
    for server in map(refresh, list_connectors().filter(name__in=names)):
        if server.error:
            state = "needs a sign-in" if server.needs_sign_in else "is down"
            raise Conflict(
                f"Nothing was sent, because the connector {quoted(server.name)} {state}. {server.error}"
            )
