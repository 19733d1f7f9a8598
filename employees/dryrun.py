"""The dry run: gather a turn's inputs, build its request and price it. Needs no key and no network."""

import hashlib
import json
import logging
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.utils import timezone

from alembic_client.errors import Invalid, TooLarge
from alembic_client.projects import check_project
from alembic_client.text import clean, unify_line_ends
from employees.core.definition import MAX_GOAL_CHARACTERS, Definition
from employees.core.prompt import Prompt, build_prompt, choose_model, dateline, fit_memories
from employees.models import Employee
from foundation.accounts.actors import Actor
from foundation.core.money import format_optional_usd
from foundation.gateway.facts import USUAL_WINDOW, ModelFacts, estimate_input, find_facts
from foundation.gateway.ledger import Account
from foundation.gateway.messages import DEFAULT_OUTPUT_TOKENS
from foundation.gateway.offers import Offer
from foundation.gateway.prices import find_tariff
from foundation.gateway.provider import encode
from memory.access import private_spaces
from memory.models import Record
from memory.prompts import as_memory
from memory.recall import Binding, Recalled, RecordCounts, count_by_use, recall
from skills.services import load_bodies

logger = logging.getLogger(__name__)
RUN_ONLINE = "run an employee online"
# No line is shorter than this, which bounds how many records a budget can hold.
_TOKENS_PER_LINE = 15


@dataclass(frozen=True)
class ComposedMemory:
    included: list[Recalled] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    counts: RecordCounts = field(default_factory=RecordCounts)
    error: str | None = None

    @property
    def left_out(self) -> dict[str, int]:
        return {
            "unbound": self.counts.unbound,
            "unreviewed": self.counts.unreviewed,
            "withdrawn": self.counts.withdrawn,
            **({"other_projects": self.counts.other_projects} if self.counts.other_projects else {}),
            "over_budget": max(self.counts.usable - len(self.included), 0),
        }


@dataclass(frozen=True)
class DryRun:
    employee: Employee
    goal: str
    prompt: Prompt
    memory: ComposedMemory
    model_reason: str
    input_tokens: int
    likely_output_tokens: int
    likely_cost_usd: Decimal | None
    max_cost_usd: Decimal | None
    price_source: str | None
    facts: ModelFacts
    project: str = ""

    @property
    def model(self) -> str:
        return self.prompt.request.model

    @property
    def body(self) -> dict[str, Any]:
        """The request as it goes to the provider."""
        return encode(self.prompt.request)

    @property
    def offer(self) -> Offer:
        return Offer(RUN_ONLINE, account_of(self.employee), self.prompt.request)

    @property
    def excess(self) -> str:
        return self.facts.find_excess(self.prompt.request)

    @property
    def warnings(self) -> list[str]:
        return warn_of(self.employee.definition, self.facts, self.input_tokens)

    @property
    def records(self) -> list[Record]:
        return [recalled.record for recalled in self.memory.included]

    @property
    def private_spaces(self) -> list[str]:
        return sorted(private_spaces() & {record.space for record in self.records})

    @property
    def digest(self) -> str:
        """A digest of all that a person agrees to: the request, the records in it and its highest cost."""
        records = [(record.space, record.ident) for record in self.records]
        agreed = [{"model": self.model} | self.body, records, format_optional_usd(self.max_cost_usd)]
        agreed += [self.project] if self.project else []
        return hashlib.sha256(json.dumps(agreed, sort_keys=True).encode()).hexdigest()

    @property
    def summary(self) -> str:
        """The dry run as text, from which the difference between two is shown."""
        return "\n\n".join(
            [
                f"Model: {self.model}\nLongest reply: {self.prompt.request.max_tokens} tokens\n"
                f"Effort: {self.prompt.request.effort or 'the default'}\n"
                f"Highest cost in dollars: {format_optional_usd(self.max_cost_usd) or 'unknown'}",
                *(section.text for section in self.prompt.sections if section.text),
                "Records:\n" + "\n".join(f"{record.space} {record.ident}" for record in self.records),
            ]
        )


def account_of(employee: Employee, purpose: str = "turn") -> Account:
    return Account(purpose, employee.slug, employee.definition.limits.monthly_budget_usd)


def binding_of(definition: Definition, actor: Actor, project: str = "") -> Binding:
    memory = definition.memory
    projects = tuple(memory.projects or ())
    return Binding(
        actor, tuple(memory.agents), tuple(memory.stores), memory.include_pending, projects, project
    )


def dry_run(employee: Employee, goal: str, actor: Actor, project: str = "", zone: str = "UTC") -> DryRun:
    employee.require_active()
    goal, project = check_goal(goal), project and check_project(project)
    definition = employee.definition
    model, reason = choose_model(definition.soul.model_preferences, settings.FALLBACK_MODEL)
    bodies = load_bodies(definition.skills)
    memory = compose_memory(definition, goal, actor, project=project)
    prompt = build_prompt(
        identity=definition.soul.identity,
        playbooks={name: bodies[name] for name in definition.skills},
        memory_lines=memory.lines,
        goal=goal,
        model=model,
        max_tokens=definition.limits.max_output_tokens,
        today=dateline(timezone.now(), zone),
    )
    facts = find_facts(model)
    prompt = replace(prompt, request=facts.fit(prompt.request, definition.soul.model_preferences.effort))
    tariff = find_tariff(model)
    return DryRun(
        employee=employee,
        goal=goal,
        prompt=prompt,
        memory=memory,
        model_reason=reason,
        input_tokens=estimate_input(prompt.request),
        likely_output_tokens=facts.guess_output(prompt.request),
        likely_cost_usd=tariff.likely_cost(prompt.request, facts) if tariff else None,
        max_cost_usd=tariff.highest_cost(prompt.request) if tariff else None,
        price_source=tariff.source if tariff else None,
        facts=facts,
        project=project,
    )


def warn_of(definition: Definition, facts: ModelFacts, input_tokens: int) -> list[str]:
    effort, limit = definition.soul.model_preferences.effort, definition.limits.max_output_tokens
    warnings = []
    if effort and facts.efforts is not None and effort not in facts.efforts:
        warnings.append(f"{facts.name} doesn't take the effort '{effort}', so none is sent.")
    if facts.thinks and effort != "low" and limit < DEFAULT_OUTPUT_TOKENS // 2:
        warnings.append(
            f"{facts.name} thinks before it answers, within this employee's longest reply of {limit:,} tokens. "
            f"Replies may be cut or empty. Raise that to {DEFAULT_OUTPUT_TOKENS:,}, or set a low effort."
        )
    if not facts.window and input_tokens > USUAL_WINDOW:
        warnings.append(
            f"The prompt may be too large: about {input_tokens:,} tokens, for a window that isn't known."
        )
    return warnings


def check_goal(goal: str, noun: str = "goal") -> str:
    goal = unify_line_ends(clean(goal)).strip()
    if not goal:
        raise Invalid(f"The {noun} is empty. Say what the employee should do.", field=noun)
    if len(goal) > MAX_GOAL_CHARACTERS:
        raise TooLarge(f"A {noun} can be at most {MAX_GOAL_CHARACTERS:,} characters long.", field=noun)
    return goal


def compose_memory(
    definition: Definition,
    goal: str,
    actor: Actor,
    *,
    project: str = "",
    except_prefix: str = "",
    write_backs_until: datetime | None = None,
    counts: bool = True,
) -> ComposedMemory:
    binding, budget = binding_of(definition, actor, project), definition.limits.memory_tokens
    try:
        offered = recall(binding, goal, budget // _TOKENS_PER_LINE, except_prefix, write_backs_until)
        lines = fit_memories([as_memory(one.record) for one in offered], goal, budget)
        return ComposedMemory(
            [offered[index] for index in lines],
            list(lines.values()),
            count_by_use(binding) if counts else RecordCounts(),
        )
    except Exception as error:  # A turn without memory is better than none, as long as the dry run says so.
        logger.exception("Could not compose memory for %s", definition.id)
        return ComposedMemory(
            error=f"Memory could not be read ({type(error).__name__}), so its section is empty."
        )
