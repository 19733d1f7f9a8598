"""A record's cues as JSON from outside: a person's, a model's or a log's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, cast

from pydantic import AfterValidator, Field

from alembic_client.copy import Cues
from alembic_client.errors import Invalid
from alembic_client.histories.history import as_list, as_object
from alembic_client.masking import mask, mask_after
from foundation.core.validation import Strict, Text, validate

MAX_CUES, MAX_CUE = 30, 300
STOPPING = ("commands", "code")
"""The kinds of cue that stop a call."""


def _tidy_lines(cues: list[str]) -> list[str]:
    return _tidy_text([" ".join(cue.split()) for cue in cues])


def _tidy_text(cues: list[str]) -> list[str]:
    """Each cue once, with no secret. Spaces and line ends are kept, since they can be what tells code apart."""
    return list(dict.fromkeys(mask(cue.replace("\r\n", "\n"))[0] for cue in cues if cue.strip()))


def _check_commands(cues: list[str]) -> list[str]:
    if any(not cue.strip("*? ") for cue in cues):
        raise ValueError("must name a program, or it would stop every command")
    return cues


_Cues = Annotated[list[Annotated[Text, Field(max_length=MAX_CUE)]], Field(max_length=MAX_CUES)]
_Lines = Annotated[_Cues, AfterValidator(_tidy_lines)]


class When(Strict):
    """When a record matters. There are no regular expressions, so that a reviewer can read every cue."""

    asks: _Lines = Field([], description="What someone who doesn't know the record might ask or plan.")
    commands: Annotated[_Lines, AfterValidator(_check_commands)] = Field(
        [], description="Commands that go against it, such as `git push --force*`."
    )
    code: Annotated[_Cues, AfterValidator(_tidy_text)] = Field([], description="Text that goes against it.")
    paths: _Lines = Field(
        [], description="Gitignore patterns: where `code` counts, or else the files it is about."
    )
    errors: _Lines = Field([], description="Text in the output of a failure that it explains.")

    @property
    def cues(self) -> Cues:
        return cast(Cues, {kind: cues for kind, cues in self if cues})


def parse_cues(value: object) -> Cues:
    return validate(When, value).cues


def salvage_cues(value: object, context: Sequence[str] = ()) -> Cues:
    """Return the sound cues in a model's reply. `context` is the text that it read, whose secrets it may repeat."""
    kept: dict[str, list[str]] = {}
    for kind in When.model_fields:
        given = as_list(as_object(value).get(kind))[:MAX_CUES]
        kept[kind] = [cue for cue in given if _is_sound(kind, cue, context)]
    return parse_cues(kept)


def _is_sound(kind: str, cue: object, context: Sequence[str]) -> bool:
    with suppress(Invalid):
        return bool(parse_cues({kind: [cue]})) and mask_after(str(cue), list(context)) == cue
    return False
