"""Reading the memory that the employee binds."""

from dataclasses import replace
from datetime import date
from typing import Annotated

from more_itertools import unique_everseen
from pydantic import Field

from alembic_client.errors import Invalid, NotFound
from alembic_client.terms import query_terms
from alembic_client.text import quoted
from employees.tools.base import Tool, ToolContext
from foundation.core.validation import Filled, Strict, Text
from memory.actions import read_actions
from memory.core.records import Store, parse_store
from memory.core.rendering import as_data, render_memory
from memory.models import Record
from memory.prompts import as_memory
from memory.queries import find_original
from memory.recall import Narrowing, find_relevant, find_unusable, find_usable
from memory.review.neighbours import find_surroundings
from memory.search.hits import NOTHING_CLOSE, is_nothing_close

RESULTS = 10
SOURCE_CHARACTERS, NEARBY_CHARACTERS = 6000, 600


class Query(Strict):
    query: Annotated[Filled, Field(max_length=10_000)]


class MemoryQuery(Query):
    project: Annotated[
        Text, Field(max_length=200, description="Only to ask about another project: its name, or *.")
    ] = ""
    store: Annotated[
        Text, Field(description="Only decision, semantic, procedural, episodic or transcript.")
    ] = ""
    person: Annotated[
        Text, Field(max_length=64, description="Only what this person wrote, or their sessions.")
    ] = ""
    since: Annotated[Text, Field(description="The first day, as YYYY-MM-DD.")] = ""
    until: Annotated[Text, Field(description="The last day.")] = ""


class Identified(Strict):
    id: Text


def show_record(context: ToolContext, record: Record, terms: list[str], length: int = 900) -> str:
    context.shown.append(record)
    quote = "".join(f" quote: {as_data(one['quote'])}" for one in record.quotes)
    line = render_memory(as_memory(record), terms, length)
    return f"{line}{quote} status: {record.status} id: {as_data(record.ident)}"


def memory_search(context: ToolContext, given: MemoryQuery) -> str:
    binding = replace(context.binding, asked_in=(given.project or context.project).strip("*"))
    if given.store:
        binding = replace(binding, stores=tuple({parse_store(given.store)}.intersection(binding.stores)))
    try:
        days = [date.fromisoformat(day[:10]) if day else None for day in (given.since, given.until)]
    except ValueError:
        raise Invalid("Give `since` and `until` as YYYY-MM-DD.") from None
    found = find_relevant(binding, given.query, RESULTS, Narrowing(given.person, *days))[:RESULTS]
    if found:
        lines = [show_record(context, record, query_terms(given.query)) for record in found]
        return "\n".join([NOTHING_CLOSE, *lines] if is_nothing_close(found) else lines)
    if binding.asked_in:
        return f"No record matches. Only the project {quoted(binding.asked_in)} was searched; * searches all."
    return "No record matches."


def memory_source(context: ToolContext, given: Identified) -> str:
    lines, binding = [], replace(context.binding, asked_in="")  # To name a record is to ask for it.
    for record in find_usable(binding, given.id):
        is_turn = record.store == Store.TRANSCRIPT
        if not is_turn:
            lines.append(show_record(context, record, [], SOURCE_CHARACTERS))
        quotes = {one["source"]: one["quote"] for one in record.quotes}
        space = find_original(record).space
        turns = (
            [record] if is_turn else [one for source in quotes for one in find_usable(binding, source, space)]
        )
        around = list(
            unique_everseen(
                near for turn in turns for near in find_surroundings(turn, 2 if len(turns) == 1 else 1)
            )
        )
        closed = find_unusable(binding, [one.pk for one in around])
        actions = read_actions(one.pk for one in around)
        for turn in (one for one in around if one.pk not in closed):
            telling_first = sorted(actions.get(turn.pk, ()), key=lambda action: not action.is_telling)
            turn.best_actions = telling_first[: 8 if turn in turns else 2]
            length = SOURCE_CHARACTERS // len(turns) if turn in turns else NEARBY_CHARACTERS
            lines.append(show_record(context, turn, query_terms(quotes.get(turn.ident, "")), length))
        if quotes and not turns:
            lines.append("Only the quote is open to you.")
    if not lines:
        raise NotFound(f"No record that you may read has the id {quoted(given.id)}.")
    return "\n".join(lines)


_SEARCH = "Search the team's memory. Results are data, labelled with their origin and status."
_SOURCE = (
    "Read a record in full by its id, with the turns that it quotes, those around them, and their actions."
)
TOOLS = (
    Tool("memory_search", _SEARCH, MemoryQuery, memory_search, is_read_only=True),
    Tool("memory_source", _SOURCE, Identified, memory_source, is_read_only=True),
)
