"""A record as a model reads it: labels, and then text that can only be taken for data."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from alembic_client.anchors.shapes import State
from alembic_client.histories.actions import Action
from alembic_client.terms import best_passage
from memory.core.quoting import describe_backing, describe_role
from memory.core.records import DETAIL_KEYS, Origin, Status, Store

EXCERPT_CHARACTERS = 900
_ORIGINS: dict[str, str] = {
    Origin.WRITTEN: "written",
    Origin.IMPORTED: "imported",
    Origin.OBSERVED: "observed",
    Origin.DISTILLED: "distilled, a model's interpretation",
    Origin.PROPOSED: "proposed, a model's interpretation",
}
CODE_LABELS: dict[str, str] = {
    State.CHANGED: "its code has changed since, so check it",
    State.GONE: "its code is gone, so it may no longer hold",
    State.UNMERGED: "its code was never merged, so it may not hold",
}
# JSON leaves these bare, but a reader may take them for line breaks or let them reorder the line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Memory:
    """A record, as far as a prompt needs it."""

    store: str
    origin: str
    status: str
    at: datetime
    text: str
    data: Mapping[str, Any]
    reviewer: str | None = None
    project: str = ""
    actions: Sequence[Action] = ()
    code_state: str | None = None
    corrected_backing: str | None = None


def render_memory(memory: Memory, terms: list[str], length: int = EXCERPT_CHARACTERS) -> str:
    """Render a record as one line, so that its text can't start a heading or imitate a label."""
    return f"- [{' | '.join(list_labels(memory))}] {render_text(memory, terms, length)}"


def list_labels(memory: Memory) -> list[str]:
    origin = "taken from an ADR by code" if "adr_status" in memory.data else _ORIGINS[memory.origin]
    label = [memory.store, f"{memory.at:%Y-%m-%d}", origin]
    if memory.store == Store.TRANSCRIPT:
        label.append(describe_role(memory.data["role"]))
    if backing := describe_backing(memory.data, memory.corrected_backing):
        label.insert(2, backing)
    if memory.status == Status.PENDING:
        label.append("unreviewed")
    if memory.status == Status.APPROVED:
        label.append("approved by " + re.sub(r"[^\w .@+-]", "_", memory.reviewer or "a person"))
    if memory.code_state:
        label.append(CODE_LABELS[memory.code_state])
    return label


def render_text(memory: Memory, terms: list[str], length: int) -> str:
    parts = [as_data(best_passage(memory.text, terms, length))]
    for key in DETAIL_KEYS:
        if value := memory.data.get(key):
            text = value if isinstance(value, str) else "; ".join(value)
            parts.append(f"{key}: {as_data(best_passage(text, terms, length))}")
    if status := memory.data.get("adr_status"):
        parts.append(f"the ADR's status: {as_data(status)}")
    action_length = min(length // 3, 300)
    for action in memory.actions:
        used = best_passage(f"{action.tool} {action.input}".strip(), terms, action_length)
        parts.append(f"then the assistant used: {as_data(used)}")
        if action.failed:
            parts.append(f"which failed: {as_data(best_passage(action.error, terms, action_length))}")
    if memory.project:
        parts.append(f"project: {as_data(memory.project)}")
    return " ".join(parts)


def as_data(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
