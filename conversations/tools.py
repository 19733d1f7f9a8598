from collections.abc import Sequence
from functools import partial

from django.conf import settings
from django.db.models import Q

from alembic_client.terms import best_passage, query_terms
from conversations.models import Conversation
from employees.connectors.tools import list_connector_tools, list_faults
from employees.core.definition import Definition
from employees.core.prompt import choose_model
from employees.tools import Tool, ToolContext
from employees.tools.builtin.memory import Query
from employees.tools.registry import load_tools
from foundation.gateway.provider import find_provider
from foundation.gateway.tools import choose_tools
from memory.core.rendering import as_data

_CANDIDATES, _RESULTS = 1000, 8


def registry(conversation: Conversation) -> dict[str, Tool]:
    description = "Search the earlier messages of this conversation, which are no longer in your context."
    search = Tool("conversation_search", description, Query, partial(_search, conversation))
    return load_tools(search, *list_connector_tools(conversation.employee.definition))


def list_left_out(definition: Definition, names: Sequence[str]) -> dict[str, str]:
    """Return why each tool that an employee is given isn't sent. `names` are those that its prompt holds."""
    model = choose_model(definition.soul.model_preferences, settings.FALLBACK_MODEL)[0]
    most = find_provider(model)[0].max_tools
    sent = choose_tools(names, most)
    excess = (
        f"{model} takes at most {most} tools. Choose them with a connector's `tools` in the employee's file."
    )
    faults = {name: fault for name, fault in list_faults(definition).items() if name not in sent}
    return faults | {name: excess for name in names if name not in sent}


def _search(conversation: Conversation, context: ToolContext, given: Query) -> str:
    terms = query_terms(given.query)[:30]
    archived = conversation.messages.filter(
        number__lt=conversation.latest_segment().first_message, is_left_out=False
    )
    any_term = Q(*(Q(terms__contains=f" {term} ") for term in terms), _connector=Q.OR)
    candidates = archived.filter(any_term).order_by("-number")[: _CANDIDATES if terms else 0]
    best = sorted(candidates, key=lambda message: -sum(f" {term} " in message.terms for term in terms))[
        :_RESULTS
    ]
    lines = [
        f"- [message {one.number} | {one.at:%Y-%m-%d} | {'the person' if one.role == 'user' else 'you'}] "
        f"{as_data(best_passage(one.text, terms, 900))}"
        for one in best
    ]
    return "\n".join(lines) or "No earlier message matches."
