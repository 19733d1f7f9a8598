from typing import Annotated

from django.db import transaction
from pydantic import Field

from alembic_client.errors import Forbidden
from employees.tools.base import Tool, ToolContext
from foundation.accounts.models import Role
from foundation.core.validation import Filled, Strict, Text
from memory.core.records import parse_store
from memory.provenance.traces import choose_project, choose_proposal_space
from memory.review.proposals import propose


class Proposal(Strict):
    store: Text = Field(description="semantic, decision, procedural or episodic")
    text: Annotated[Filled, Field(max_length=2000)]


def memory_propose(context: ToolContext, given: Proposal) -> str:
    context.actor.require(Role.MEMBER, "propose records")
    slug = context.employee.slug if context.employee else "coding agent"
    binding, store = context.binding, parse_store(given.store)
    if store not in binding.stores or not binding.spaces:
        raise Forbidden(
            f"The {store} store is not bound to you. Yours are: {', '.join(binding.stores) or 'none'}."
        )
    space = choose_proposal_space(binding, slug, context.background)
    author = f"{slug} ({context.actor.name})"[:64]
    with transaction.atomic():
        record, is_new = propose(
            space=space,
            store=store,
            text=given.text,
            author=author,
            background=context.background,
            project=choose_project(binding, context.background.seen),
        )
        if is_new and context.on_proposal:
            context.on_proposal(record)
    if not is_new:
        return f"Nothing was added: the same is already stored, and is {record.status}."
    return f"Proposed as {record.ident}. It is not in memory until a person approves it."


_PROPOSE = "Offer a lasting fact or decision for a person to review. This saves nothing by itself."
TOOLS = (Tool("memory_propose", _PROPOSE, Proposal, memory_propose),)
