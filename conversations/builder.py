"""The live builder, which a new conversation and every compaction both run."""

import json
import logging
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import entry_points
from typing import Any

from django.utils import timezone

from alembic_client.text import clean, diff_lines
from conversations.core.context import TOOLS_NOTICE, clock
from conversations.models import Conversation, Segment
from conversations.tools import registry
from employees.core.prompt import memory_section, number_lines, playbook_section
from employees.dryrun import compose_memory
from employees.models import Employee
from foundation.accounts.actors import Actor
from memory.provenance.exposures import expose
from skills.services import load_bodies

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drift:
    prompt: list[str]
    tools: list[str]

    def __bool__(self) -> bool:
        return bool(self.prompt or self.tools)


def episode_prefix(conversation: Conversation) -> str:
    return f"chat-{conversation.ident}-"


def build_segment(
    conversation: Conversation,
    actor: Actor,
    previous: Segment | None,
    write_backs_until: datetime | None = None,
) -> Segment:
    """An unsaved segment with today's prompt and tools, which carries on the previous one's messages."""
    definition = conversation.employee.definition
    bodies = load_bodies(definition.skills)
    # Its own write-backs would only repeat its messages, and make every rebuild a drift.
    memory = compose_memory(
        definition,
        "",
        actor,
        project=conversation.project,
        except_prefix=episode_prefix(conversation),
        write_backs_until=write_backs_until,
        counts=False,
    )
    plugin_texts, notes = _render_plugins(conversation.employee, previous.plugin_texts if previous else {})
    sections = [
        f"{definition.soul.identity.strip()}\n\n{TOOLS_NOTICE}",
        playbook_section({name: bodies[name] for name in definition.skills}),
        memory_section(memory.lines),
        *plugin_texts.values(),
        clock(
            conversation.day_of(conversation.started_at),
            conversation.day_of(timezone.now()),
            conversation.zone,
        ),
    ]
    segment = Segment(
        conversation=conversation,
        system="\n\n".join(filter(None, sections)),
        tools=[tool.definition for tool in registry(conversation).values()],
        plugin_texts=plugin_texts,
        notes=[*notes, *filter(None, [memory.error])],
    )
    segment.memory = [[one.record.pk, line] for one, line in zip(memory.included, memory.lines, strict=True)]
    if previous:
        for name in ("first_message", "summary", "own_words", "identifiers"):
            setattr(segment, name, getattr(previous, name))
        segment.previous = previous
        segment.number = previous.number + 1
        segment.drifted = segment.system != previous.system
    return segment


def save_segment(segment: Segment) -> None:
    segment.save()
    lines = number_lines(segment.system, [line for _, line in segment.memory])
    expose((key for key, _ in segment.memory), lines, segment=segment)


def compare(before: Segment, after: Segment) -> Drift:
    return Drift(
        diff_lines(before.system, after.system), diff_lines(_listing(before.tools), _listing(after.tools))
    )


def find_drift(conversation: Conversation, actor: Actor) -> Drift:
    """Find all that a rebuild of the prompt would change.

    Other turns' write-backs come all the time, and alone they are no drift.
    """
    actor, segment = conversation.with_company(actor), conversation.latest_segment()
    if not (drift := compare(segment, build_segment(conversation, actor, segment, segment.created_at))):
        return drift
    return compare(segment, build_segment(conversation, actor, segment))


def _listing(tools: list[dict[str, Any]]) -> str:
    return "\n".join(
        f"{tool['name']}: {tool['description']} {json.dumps(tool['input_schema'], sort_keys=True)}"
        for tool in tools
    )


def _render_plugins(employee: Employee, last_good: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    texts, notes = {}, []
    for entry in sorted(entry_points(group="alembic.prompt_sections"), key=lambda entry: entry.name):
        try:
            texts[entry.name] = clean(entry.load()(employee)).strip()
        except Exception as error:
            logger.warning("The prompt section %s failed: %r", entry.name, error)
            if entry.name in last_good:
                texts[entry.name] = last_good[entry.name]
            outcome = "keeps its last good text" if entry.name in last_good else "is left out"
            notes.append(f"The section {entry.name} failed with {type(error).__name__}, and {outcome}.")
    return texts, notes
