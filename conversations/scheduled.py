"""A schedule with tools. Each firing is the first turn of a new chat, where its steps can be read and asked about."""

from collections.abc import Mapping

from alembic_client.errors import Conflict
from conversations import services, turns
from conversations.shapes import preview_out
from employees import runs
from employees.core.definition import MAX_STEPS
from employees.schedules import services as schedules
from employees.schedules.declarations import find_ceiling
from foundation.core.money import format_optional_usd, show_usd
from foundation.jobs.kinds import Payload, Results
from foundation.jobs.runner import Lease
from memory.access import closed_spaces, confine


class ChatPerformance(schedules.ScheduledRun):
    @property
    def is_begun(self) -> bool:
        return hasattr(self.job, "chat_turn")

    def rehearse(self) -> dict[str, object]:
        """Without the request, which would be one more copy of every record in it."""
        definition = self.schedule.employee.definition
        confine(self.job, set(definition.memory.agents) - closed_spaces(self.job.actor))
        shown = {key: value for key, value in preview_out(self._draft()).items() if key != "request"}
        ceiling = format_optional_usd(find_ceiling(definition, self.schedule))
        return shown | {"response": "It ran as a dry run, so nothing was sent.", "max_cost_usd": ceiling}

    def begin(self) -> None:
        services.check_online(self.job.actor, shown := self._draft())
        ceiling = find_ceiling(self.schedule.employee.definition, self.schedule)
        if ceiling is None or (shown.max_cost_usd or 0) > ceiling:
            raise Conflict(
                f"Its first step could cost {show_usd(shown.max_cost_usd or '0')}, which is above its ceiling. "
                "Raise its maxUsd, or shorten the employee's longest reply."
            )
        services.add_turn(shown, self.job, ceiling, self.schedule.max_steps or MAX_STEPS)

    def go_on(self, lease: Lease) -> Mapping[str, object]:
        return turns.perform(lease, Payload())

    def _draft(self) -> services.Preview:
        conversation = services.new_conversation(self.schedule.employee, zone=self.schedule.timezone)
        return services.preview(conversation, self.schedule.goal, self.job.actor)


def perform(lease: Lease, asked: schedules.ScheduledTurn) -> Mapping[str, object]:
    """A firing stays of the kind that it began as, whatever becomes of its schedule."""
    job = lease.job
    has_tools = hasattr(job, "chat_turn") or (job.firing.schedule.tools and not hasattr(job, "run"))
    return schedules.perform(lease, asked, ChatPerformance if has_tools else schedules.ScheduledRun)


def note_ending(job_id: int) -> None:
    turns.wake_next(job_id)
    schedules.note_ending(job_id)


def fill_results(results: Results) -> Results:
    return {**runs.fill_results(results), **turns.fill_results(results)}
