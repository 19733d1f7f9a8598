"""A record's cues as JSON from outside: a person's, a model's or a log's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, cast

from pydantic import AfterValidator, Field

from alembic_client.copy import Cues
from alembic_client.cues.paths import matches_paths
from alembic_client.errors import Invalid
from alembic_client.histories.history import as_list, as_object
from alembic_client.masking import mask, mask_after
from foundation.core.validation import Strict, Text, validate

MAX_CUES, MAX_CUE = 30, 300
STOPPING = ("commands", "code")
"""The kinds of cue that stop a call."""
LABELS = {
    "asks": "Comes up when someone asks",
    "commands": "Stops these commands",
    "code": "Stops edits that add",
    "paths": "Is about these files",
    "errors": "Explains errors that say",
}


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


def list_cues(*sets: Mapping[str, Any]) -> Iterator[str]:
    return (cue for cues in sets for some in cues.values() for cue in some)


def join_cues(*sets: Mapping[str, Any]) -> Cues:
    joined = {kind: list(dict.fromkeys(cue for one in sets for cue in one.get(kind, ()))) for kind in LABELS}
    return cast(Cues, {kind: some for kind, some in joined.items() if some})


def subtract_cues(cues: Mapping[str, Any], others: Mapping[str, Any]) -> Cues:
    return join_cues({kind: [cue for cue in cues[kind] if cue not in others.get(kind, ())] for kind in cues})


def confine_cues(cues: Mapping[str, Any], globs: Sequence[str]) -> Cues:
    """Give cues the globs of the rule that their record comes from, unless their own paths lie within those."""
    own = cues.get("paths", ())
    wanted = [one for one in own if not one.startswith("!")]
    if not globs or (wanted and all(matches_paths(globs, one) for one in wanted)):
        return cast(Cues, cues)
    return join_cues({**cues, "paths": [*globs, *(one for one in own if one not in wanted)][:MAX_CUES]})


def find_stopping(cues: Mapping[str, Any]) -> Cues:
    """Return the cues that stop a call, with the paths that narrow them, which alone would mean something else."""
    kinds = (*STOPPING, "paths") if "code" in cues else STOPPING
    return join_cues({kind: cues.get(kind, ()) for kind in kinds})


def describe_cues(cues: Mapping[str, Any]) -> list[tuple[str, str, list[str]]]:
    """Return each kind that there is, with its label in plain words and its cues."""
    labels = LABELS | ({"paths": "Only in these files"} if "code" in cues else {})
    return [(kind, label, cues[kind]) for kind, label in labels.items() if cues.get(kind)]
