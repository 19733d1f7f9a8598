"""Records as JSON from outside: what a person or a laptop may send."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alembic_client.documents.kinds import Speaker
from alembic_client.errors import Invalid, TooLarge
from alembic_client.histories.actions import (
    MAX_DESCRIPTION,
    MAX_ERROR,
    MAX_INPUT,
    MAX_PER_TURN,
    MAX_TOOL,
    Action,
)
from alembic_client.histories.commits import COMMIT, MAX_COMMITS
from alembic_client.names import MAX_CHARACTERS, check_name
from alembic_client.projects import check_project
from alembic_client.text import printable, quoted
from foundation.core.validation import Filled, Strict, Text, Time, validate
from memory.core.cues import When
from memory.core.honesty import check_honesty
from memory.core.records import (
    MAX_ID_LENGTH,
    TEXT_KEYS,
    Draft,
    Origin,
    Store,
    searchable_texts,
)


def _one_line(text: str) -> str:
    if printable(text) != text or text.splitlines() != [text]:
        raise ValueError("must be one line with no control characters")
    return text


Ident = Annotated[Filled, Field(max_length=MAX_ID_LENGTH), AfterValidator(_one_line)]
Author = Annotated[Text, Field(max_length=64)]
Confidence = Annotated[float, Field(ge=0, le=1, strict=True, allow_inf_nan=False)]
Strings = Annotated[list[Text], Field(max_length=1000)]


class _Fields(Strict):
    id: Ident | None = None
    at: Time | None = None
    project: Annotated[Text, Field(max_length=2000)] | None = None


class Episodic(_Fields):
    episode: Filled
    context: Text | None = None


class _Knowledge(_Fields):
    when: When | None = None


class Semantic(_Knowledge):
    fact: Filled
    concept: Text | None = None
    confidence: Confidence | None = None
    associations: Strings | None = None


class Procedural(_Knowledge):
    procedure: Filled
    steps: Strings | None = None


class DecisionFields(_Knowledge):
    decision: Filled
    rationale: Text | None = None
    alternatives: Strings | None = None
    confidence: Confidence | None = None
    associations: Strings | None = None


class Transcript(_Fields):
    role: Speaker
    text: Filled
    session: Ident | None = None


SHAPES: dict[str, type[_Fields]] = {
    Store.EPISODIC: Episodic,
    Store.SEMANTIC: Semantic,
    Store.PROCEDURAL: Procedural,
    Store.DECISION: DecisionFields,
    Store.TRANSCRIPT: Transcript,
}


Commit = Annotated[str, Field(pattern=f"^{COMMIT}$")]


class GivenAction(Strict):
    turn: Ident | None = None
    tool: Annotated[Text, Field(max_length=MAX_TOOL)]
    input: Annotated[Text, Field(max_length=MAX_INPUT)] = ""
    description: Annotated[Text, Field(max_length=MAX_DESCRIPTION)] = ""
    failed: bool = False
    error: Annotated[Text, Field(max_length=MAX_ERROR)] = ""
    commits: list[Commit] = Field([], max_length=MAX_COMMITS)

    @property
    def deed(self) -> Action:
        return Action(self.tool, self.input, self.description, self.failed, self.error, tuple(self.commits))


GivenActions = Annotated[list[GivenAction], Field(max_length=MAX_PER_TURN)]


class AboutPassage(Strict):
    document: Annotated[Text, Field(max_length=300)] | None = Field(
        None, description="Its path in its repository."
    )
    written_by: Annotated[Text, Field(max_length=300)] | None = None
    globs: Annotated[list[Annotated[Text, Field(max_length=300)]], Field(max_length=30)] | None = None


def parse_written(value: object, *, store: Store, space: str, author: str, now: datetime) -> Draft:
    record = as_record(value, store)
    for key in ("origin", "status"):
        if key in record:
            raise Invalid(f"The system sets '{key}'. Leave it out of the record.", field=key)
    if record.pop("agent", space) != space:
        raise Invalid(f"The record names another space than {quoted(space)}. Leave its 'agent' out.")
    fields = {"id": uuid.uuid4().hex[:12], "at": now, **check_fields(record, store)}
    return make_draft(fields, store=store, space=space, origin=Origin.WRITTEN, author=author)


def as_record(value: object, store: Store) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise Invalid(f'A record is a JSON object, such as {{"{TEXT_KEYS[store]}": "..."}}.', field="record")
    record = dict(value)
    if (named := record.pop("store", store)) != store:
        raise Invalid(f"The record's store is {quoted(named)}, so it doesn't belong in {store}.")
    return record


def check_fields(record: dict[str, Any], store: Store) -> dict[str, Any]:
    return {key: value for key, value in validate(SHAPES[store], record) if value is not None}


def make_draft(fields: dict[str, Any], *, store: Store, space: str, **provenance: Any) -> Draft:
    draft = Draft(
        space=check_name(space, field="agent"),
        ident=fields.pop("id"),
        store=store,
        at=fields.pop("at"),
        text=fields.pop(TEXT_KEYS[store]),
        confidence=fields.pop("confidence", None),
        session=fields.pop("session", ""),
        project=(project := fields.pop("project", None)) and check_project(project),
        when=fields.pop("when", When()).cues,
        data=fields,
        **provenance,
    )
    if sum(map(len, searchable_texts(draft.text, draft.data))) > MAX_CHARACTERS:
        raise TooLarge(f"A record can hold at most {MAX_CHARACTERS:,} characters.")
    check_honesty(draft)
    return draft
