"""What an agent may offer for review: a new record, or a report of one that it was given."""

from dataclasses import replace
from typing import Annotated

from django.db import transaction
from pydantic import Field

from alembic_client.errors import Forbidden, Invalid, NotFound
from alembic_client.text import quoted
from employees.tools.base import Tool, ToolContext
from foundation.accounts.models import Role
from foundation.core.validation import Filled, Strict, Text
from memory.core.records import parse_store
from memory.models import Record
from memory.provenance.traces import choose_project, choose_proposal_space
from memory.recall import vouched_records
from memory.reports.services import MAX_REASON, Kind, add_report
from memory.review.proposals import propose

Space = Annotated[Text, Field(description="That record's space, if several have its id.")]


class Proposal(Strict):
    store: Text = Field(description="semantic, decision, procedural or episodic")
    text: Annotated[Filled, Field(max_length=2000)]
    replaces: Text = Field("", description="The id of a record whose place it should take.")
    space: Space = ""


class Report(Strict):
    id: Text
    kind: Kind
    reason: Annotated[Filled, Field(max_length=MAX_REASON)]
    space: Space = ""


def _find_named(context: ToolContext, ident: str, space: str) -> Record:
    """Return the written or approved record with this id. One of the current project comes first."""
    for project in dict.fromkeys([context.binding.asked_in, ""]):
        named = vouched_records(replace(context.binding, asked_in=project, with_examples=True))
        found = [one for one in named.filter(ident=ident) if space in ("", one.space)]
        if len(found) > 1:
            raise Invalid(
                f"Give `space`, since that id is in {', '.join(sorted(one.space for one in found))}."
            )
        if found:
            return found[0]
    raise NotFound(f"No written or approved record that you may read has the id {quoted(ident)}.")


def memory_report(context: ToolContext, given: Report) -> str:
    context.actor.require(Role.MEMBER, "report records")
    record = _find_named(context, given.id, given.space)
    is_new = add_report(
        actor=context.actor,
        record=record,
        kind=given.kind,
        reason=given.reason,
        space=choose_proposal_space(context.binding, record.space, context.background),
        typed=context.background.typed,
    )
    if not is_new:
        return "Nothing was added: this was reported already."
    return "Reported. The record holds until a person changes it."


def memory_propose(context: ToolContext, given: Proposal) -> str:
    context.actor.require(Role.MEMBER, "propose records")
    slug = context.employee.slug if context.employee else "coding agent"
    binding, store = context.binding, parse_store(given.store)
    if store not in binding.stores or not binding.spaces:
        raise Forbidden(
            f"The {store} store is not bound to you. Yours are: {', '.join(binding.stores) or 'none'}."
        )
    older = _find_named(context, given.replaces, given.space) if given.replaces else None
    space = choose_proposal_space(binding, older.space if older else slug, context.background)
    author = f"{slug} ({context.actor.name})"[:64]
    with transaction.atomic():
        record, is_new = propose(
            space=space,
            store=store,
            text=given.text,
            author=author,
            background=context.background,
            project=older.project if older else choose_project(binding, context.background.seen),
            replaces=older,
        )
        if is_new and context.on_proposal:
            context.on_proposal(record)
    if not is_new:
        return f"Nothing was added: the same is already stored, and is {record.status}."
    return f"Proposed as {record.ident}. It is not in memory until a person approves it."


_REPORT = (
    "Tell a person that a record was wrong, outdated or beside the point. The record stays until they act."
)
_PROPOSE = "Offer a lasting fact or decision for a person to review. This saves nothing by itself."
TOOLS = (
    Tool("memory_report", _REPORT, Report, memory_report),
    Tool("memory_propose", _PROPOSE, Proposal, memory_propose),
)
