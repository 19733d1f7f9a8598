"""The kinds of document, and the roles of their passages."""

from dataclasses import dataclass
from typing import Literal

Speaker = Literal["user", "assistant", "document", "bot"]
"""The role of a turn. A passage is a `document`'s, or a `bot`'s if a bot or an agent wrote it."""
WRITERS = ("document", "bot")
DOCUMENT_PREFIX = "doc-"
"""The start of the id of every session that is a document."""


@dataclass(frozen=True)
class DocumentFormat:
    name: str
    label: str


INSTRUCTIONS = DocumentFormat("instructions", "Instructions for agents")
RULE = DocumentFormat("rule", "Rule file")
ADR = DocumentFormat("adr", "ADR")
AGENT_MEMORY = DocumentFormat("agent-memory", "An agent's own memory")
PULL_REQUEST = DocumentFormat("pull-request", "Pull request's comments")
OTHER = DocumentFormat("document", "Document")
KINDS = {one.name: one for one in (INSTRUCTIONS, RULE, ADR, AGENT_MEMORY, PULL_REQUEST, OTHER)}


def is_adr(key: str) -> bool:
    """Say whether the turn with this key is an ADR, which code reads and no model does."""
    return key.startswith(DOCUMENT_PREFIX) and f":{ADR.name}:" in key
