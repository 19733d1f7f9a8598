"""Telling from a reply's usage that the server shortened the prompt, as Ollama does without a word."""

import re

from foundation.core.tokens import least_tokens
from foundation.gateway.facts import estimate_input, find_facts, list_texts
from foundation.gateway.messages import Reply, Request, text_of
from foundation.gateway.provider import find_provider

# No server cuts a text to less. A lower count is a placeholder, or leaves out what was cached.
_LEAST_WINDOW = 1000
_USUAL_WINDOWS = {2**power for power in range(11, 18)}
_THOUGHT = re.compile(r"<think>.*?(</think>|$)", re.S)  # Chat templates drop it from earlier replies.


def describe_cut(request: Request, reply: Reply) -> str:
    """Say how the prompt was cut and what to do, or return "" if the usage shows no cut."""
    provider, name = find_provider(request.model)
    if not reply.usage or not (reply.is_from_ollama or provider.may_cut(name)):
        return ""
    read, likely = reply.usage.context_tokens - reply.usage.output_tokens, estimate_input(request)
    if not _is_short(request, reply, read) and not _fills_window(request, read, likely):
        return ""
    return (
        f"The server read only {read:,} tokens of a prompt of about {likely:,}, so its reply was discarded. "
        "Give the model a larger window: for Ollama, start it with a higher OLLAMA_CONTEXT_LENGTH. Or state the "
        f"window that it has, so that requests are made to fit: `alembic model set {request.model} --window TOKENS`."
    )


def _is_short(request: Request, reply: Reply, read: int) -> bool:
    if read < _LEAST_WINDOW:
        # Ollama first drops whole messages, which can leave little, but never the system's or the last.
        always_kept = f"{text_of(request.system)} {text_of(request.messages[-1].content)}"
        if not reply.is_from_ollama or read <= least_tokens(always_kept):
            return False
    # How much of a tool's schema the model sees is up to the server.
    tools = [tool.description for tool in request.tools if request.may_call_tools]
    return read < sum(least_tokens(_THOUGHT.sub("", text)) for text in [*list_texts(request), *tools])


def _fills_window(request: Request, read: int, likely: int) -> bool:
    """A smaller cut shows only in a count that is exactly a usual window, if the model's isn't known to be larger."""
    return read in _USUAL_WINDOWS and likely > read and (find_facts(request.model).window or 0) <= read
