"""Writing a decision out as an ADR, in Nygard's form. It has only what the record has."""

import re

from django.utils.text import slugify
from typing_extensions import TypedDict

from alembic_client.errors import Conflict
from alembic_client.text import quoted, shorten
from memory.core.quoting import SPEAKERS
from memory.core.records import Store
from memory.models import Record
from memory.provenance.lineage import SOUND


class AdrOut(TypedDict):
    name: str
    """A name for its file."""
    text: str


def may_be_adr(record: Record) -> bool:
    return record.store == Store.DECISION and record.status in SOUND and not record.is_erased


def write_adr(record: Record) -> AdrOut:
    if not may_be_adr(record):
        raise Conflict(
            f"Record {quoted(record.ident)} is no decision that a person wrote or approved, and that stands."
        )
    title = shorten(re.split(r"(?<=[.:]) ", _inline(record.text))[0].rstrip(".:"), 100)
    backing = f", and {record.backing_label}" if record.backing else ""
    source = [f"This is Alembic's record {_inline(record.ident)}: {record.provenance}{backing}."]
    source += [
        f"> {'An action' if 'action' in one else SPEAKERS[one.get('speaker', 'assistant')]}: {_inline(one['quote'])}"
        for one in record.quotes
    ]
    sections = {
        "Status": _inline(record.data.get("adr_status", "Accepted")),
        "Context": _inline(record.data.get("rationale", "")),
        "Decision": _inline(record.text),
        "Rejected alternatives": "\n".join(
            f"- {_inline(one)}" for one in record.data.get("alternatives", ())
        ),
        "Source": "\n\n".join(source),
    }
    parts = [f"# {title}", f"Date: {record.at:%Y-%m-%d}"]
    parts += [f"## {heading}\n\n{text}" for heading, text in sections.items() if text]
    name = f"{record.at:%Y%m%d}-{slugify(title)[:60].strip('-') or 'decision'}.md"
    return AdrOut(name=name, text="\n\n".join(parts) + "\n")


def _inline(text: str) -> str:
    """Put a text on one line, where it can open no section, fence or comment."""
    return re.sub(r"^(?=#|```|~~~)|(?=<!--)", r"\\", " ".join(text.split()))
