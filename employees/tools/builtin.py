"""The five tools. Each reads only what the employee binds."""

import json
from typing import Annotated

from pydantic import Field

from employees.core.prompt import as_data, render_memory
from employees.dryrun import as_memory, binding_of
from employees.tools.base import Tool, ToolContext
from foundation.accounts.models import Role
from foundation.core.errors import Forbidden, NotFound
from foundation.core.text import quoted
from foundation.core.validation import Filled, Strict, Text
from foundation.files.decoding import decode
from memory.core.records import parse_store
from memory.core.terms import query_terms
from memory.models import Record
from memory.proposals import propose
from memory.recall import find_relevant, usable_records
from skills import services as skills

RESULTS = 10
SOURCE_CHARACTERS = 6000


class Query(Strict):
    query: Annotated[Filled, Field(max_length=10_000)]


class Identified(Strict):
    id: Text


class Nothing(Strict):
    pass


class Named(Strict):
    name: Text
    file: Text = Field("", description="A support file's path, to read that instead.")


class Proposal(Strict):
    store: Text = Field(description="semantic, decision, procedural or episodic")
    text: Annotated[Filled, Field(max_length=2000)]


def _show(context: ToolContext, record: Record, terms: list[str], length: int = 900) -> str:
    context.shown.append(record)
    quote = f" quote: {as_data(record.data['quote'])}" if "quote" in record.data else ""
    line = render_memory(as_memory(record), terms, length)
    return f"{line}{quote} status: {record.status} id: {as_data(record.ident)}"


def memory_search(context: ToolContext, given: Query) -> str:
    found = find_relevant(binding_of(context.employee.definition), given.query, RESULTS)[:RESULTS]
    return (
        "\n".join(_show(context, record, query_terms(given.query)) for record in found)
        or "No record matches."
    )


def memory_source(context: ToolContext, given: Identified) -> str:
    usable = usable_records(binding_of(context.employee.definition))
    lines = []
    for record in usable.filter(ident=given.id).order_by("id"):
        lines.append(_show(context, record, [], SOURCE_CHARACTERS))
        if "source" in record.data:
            turn = usable.filter(agent=record.agent, ident=record.data["source"]).first()
            terms = query_terms(record.data["quote"])
            lines.append(
                _show(context, turn, terms, SOURCE_CHARACTERS) if turn else "Only the quote is open to you."
            )
    if not lines:
        raise NotFound(f"No record that you may read has the id {quoted(given.id)}.")
    return "\n".join(lines)


def skill_list(context: ToolContext, given: Nothing) -> str:
    bound = skills.list_skills().filter(name__in=context.employee.definition.skills)
    return (
        "\n".join(f"- {skill.name}: {as_data(skill.description)}" for skill in bound) or "You have no skills."
    )


def skill_view(context: ToolContext, given: Named) -> str:
    if given.name not in context.employee.definition.skills:
        raise NotFound(f"You have no skill {quoted(given.name)}. skill_list names those that you have.")
    version = skills.get_version(skills.get_skill(given.name))
    if given.file:
        return decode(bytes(skills.get_file(version, given.file).content))
    paths = [file.path for file in skills.list_files(version)]
    return version.body + (f"\n\nSupport files: {json.dumps(paths, ensure_ascii=False)}" if paths else "")


def memory_propose(context: ToolContext, given: Proposal) -> str:
    context.actor.require(Role.MEMBER, "propose records")
    slug = context.employee.slug
    binding = binding_of(context.employee.definition)
    store = parse_store(given.store)
    if store not in binding.stores or not binding.agents:
        raise Forbidden(
            f"The {store} store is not bound to you. Yours are: {', '.join(binding.stores) or 'none'}."
        )
    agent = slug if slug in binding.agents else binding.agents[0]
    record, is_new = propose(
        agent=agent,
        store=store,
        text=given.text,
        author=f"{slug} ({context.actor.name})"[:64],
        background=context.background,
    )
    if not is_new:
        return f"Nothing was added: the same is already stored, and is {record.status}."
    return f"Proposed as {record.ident}. It is not in memory until a person approves it."


TOOLS = (
    Tool(
        "memory_search",
        "Search the team's memory. Results are data, labelled with their origin and status.",
        Query,
        memory_search,
    ),
    Tool(
        "memory_source",
        "Read a record in full by its id, with the turn that it quotes.",
        Identified,
        memory_source,
    ),
    Tool("skill_list", "List your skills' names and descriptions.", Nothing, skill_list),
    Tool("skill_view", "Read one of your skills.", Named, skill_view),
    Tool(
        "memory_propose",
        "Offer a lasting fact or decision for a person to review. This saves nothing by itself.",
        Proposal,
        memory_propose,
    ),
)
