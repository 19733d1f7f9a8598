"""A SKILL.md from procedures that stand. Code assembles it, so it holds no word that a person hasn't approved.

It is not stored: skills are open to everyone, and would not follow a retraction.
"""

import re
from collections.abc import Sequence

import yaml

from alembic_client.errors import Invalid
from alembic_client.text import quoted, shorten
from foundation.accounts.actors import Actor
from memory.core.records import Store
from memory.models import Record, RecordQuerySet
from memory.provenance.lineage import SOUND
from memory.queries import list_records

MAX_PROCEDURES = 100


def list_procedures(actor: Actor) -> RecordQuerySet:
    return list_records(actor=actor, store=Store.PROCEDURAL).in_status(*SOUND)


def draft_skill(name: str, description: str, procedures: Sequence[Record]) -> str:
    if len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Invalid("A skill's name has up to 64 lowercase letters, digits and hyphens.", field="name")
    if not 0 < len(procedures) <= MAX_PROCEDURES:
        raise Invalid(f"Choose from 1 to {MAX_PROCEDURES} procedures.")
    for record in procedures:
        if record.store != Store.PROCEDURAL or record.status not in SOUND:
            raise Invalid(
                f"Record {quoted(record.ident)} is not a procedure that a person wrote or approved."
            )
    description = shorten(description or " ".join(record.text for record in procedures), 1024)
    header = yaml.safe_dump(
        {"name": name, "description": description}, allow_unicode=True, sort_keys=False, width=2000
    )
    return f"---\n{header}---\n\n" + "\n".join(map(_section, procedures))


def _section(record: Record) -> str:
    steps = [
        f"{n}. " + step.replace("\n", "\n    ") for n, step in enumerate(record.data.get("steps", ()), 1)
    ]
    by = f"Written by {record.author}"
    if record.is_interpretation:
        by = f"A model's interpretation, approved by {record.status_by}"
    source = f"{by}. From {record.at:%Y-%m-%d}, record `{record.ident}`."
    return "\n\n".join(filter(None, [f"## {' '.join(record.text.split())}", "\n".join(steps), source])) + "\n"
