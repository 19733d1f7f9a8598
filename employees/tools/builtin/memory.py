"""Reading the memory that the employee binds."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from employees.core.prompt import as_data, render_memory
from employees.dryrun import as_memory
from employees.tools.base import Tool, ToolContext
from foundation.core.errors import NotFound
from foundation.core.text import quoted
from foundation.core.validation import Filled, Strict, Text
from memory.core.terms import query_terms
from memory.models import Record
from memory.reading import find_original
from memory.recall import find_relevant, find_usable

RESULTS = 10
SOURCE_CHARACTERS = 6000


class Query(Strict):
    query: Annotated[Filled, Field(max_length=10_000)]


class MemoryQuery(Query):
    project: Annotated[
        Text, Field(max_length=200, description="Only to ask about another project: its name, or *.")
    ] = ""


class Identified(Strict):
    id: Text


def _show(context: ToolContext, record: Record, terms: list[str], length: int = 900) -> str:
    context.shown.append(record)
    quote = "".join(f" quote: {as_data(one['quote'])}" for one in record.quotes)
    line = render_memory(as_memory(record), terms, length)
    return f"{line}{quote} status: {record.status} id: {as_data(record.ident)}"


def memory_search(context: ToolContext, given: MemoryQuery) -> str:
    binding = replace(context.binding, asked_in=(given.project or context.project).strip("*"))
    found = find_relevant(binding, given.query, RESULTS)[:RESULTS]
    return (
        "\n".join(_show(context, record, query_terms(given.query)) for record in found)
        or "No record matches."
        + f" Only the project {quoted(binding.asked_in)} was searched; * searches all."
        * bool(binding.asked_in)
    )


def memory_source(context: ToolContext, given: Identified) -> str:
    lines, binding = [], replace(context.binding, asked_in="")  # To name a record is to ask for it.
    for record in find_usable(binding, given.id):
        lines.append(_show(context, record, [], SOURCE_CHARACTERS))
        for source, quote in {one["source"]: one["quote"] for one in record.quotes}.items():
            turn = next(iter(find_usable(binding, source, find_original(record).agent)), None)
            terms = query_terms(quote)
            lines.append(
                _show(context, turn, terms, SOURCE_CHARACTERS) if turn else "Only the quote is open to you."
            )
    if not lines:
        raise NotFound(f"No record that you may read has the id {quoted(given.id)}.")
    return "\n".join(lines)


_SEARCH = "Search the team's memory. Results are data, labelled with their origin and status."
_SOURCE = "Read a record in full by its id, with the turn that it quotes."
TOOLS = (
    Tool("memory_search", _SEARCH, MemoryQuery, memory_search, is_read_only=True),
    Tool("memory_source", _SOURCE, Identified, memory_source, is_read_only=True),
)
