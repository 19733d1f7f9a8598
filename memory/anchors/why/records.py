"""The records that are anchored at a file, the most closely tied first."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from alembic_client.anchors.names import list_mentions
from alembic_client.cues.paths import matches_paths
from memory.anchors.models import Grounding
from memory.anchors.why.question import WhyQuestion
from memory.core.records import KNOWLEDGE, Status
from memory.models import Record, RecordQuerySet


class Tie(StrEnum):
    """What ties a record to the place, from the closest."""

    DEFINITION = "definition"
    FILE = "file"
    EDITED = "edited"
    CUES = "cues"
    FOLDER = "folder"


_IN_WORDS = {
    Tie.DEFINITION: "It names this definition.",
    Tie.FILE: "It names this file, or something in it.",
    Tie.EDITED: "This file was edited around its quotes.",
    Tie.CUES: "Its cues cover this file.",
    Tie.FOLDER: "It names a folder that holds this file.",
}


class Anchored(NamedTuple):
    record: Record
    tie: Tie

    @property
    def state(self) -> str | None:
        """The state of its anchors, or None if they were never verified."""
        grounding = self.record.find_grounding()
        return grounding.state if grounding.commit else None

    @property
    def remark(self) -> str:
        checked = f"Its state is {self.state}." if self.state else "It has not been compared with the code."
        return f"{_IN_WORDS[self.tie]} {checked}"


def find_anchored(records: RecordQuerySet, question: WhyQuestion) -> list[Anchored]:
    """Choose among records that the asker may read. Of those that are tied alike, the newest comes first."""
    current = records.filter(store__in=KNOWLEDGE).in_status(Status.ACTIVE, Status.APPROVED)
    found, rank = [], list(Tie).index
    for record in current.without_handed_over().select_related("grounding").order_by("-at", "-id"):
        if ties := list(_list_ties(record, question)):
            found.append(Anchored(record, min(ties, key=rank)))
    return sorted(found, key=lambda one: rank(one.tie))


def _list_ties(record: Record, question: WhyQuestion) -> Iterator[Tie]:
    grounding = record.find_grounding()
    if grounding.anchors or grounding.chosen is not None:
        yield from _tie_anchors(grounding, question)
    else:
        yield from _tie_text(f"{record.text}\n{record.data.get('rationale', '')}", question)
    patterns = (record.when or {}).get("paths", [])
    if any(not one.startswith("!") for one in patterns) and matches_paths(patterns, question.path):
        yield Tie.CUES


def _tie_anchors(grounding: Grounding, question: WhyQuestion) -> list[Tie]:
    ties, is_here_now = [], question.path in grounding.files
    for anchor in grounding.anchors:
        kind, value = anchor["kind"], anchor["value"]
        is_defined_here = anchor.get("file") in question.paths
        if kind == "name":
            if value in question.names and (is_defined_here or is_here_now or not anchor.get("file")):
                ties.append(Tie.DEFINITION)
            elif is_defined_here:
                ties.append(Tie.FILE)
        elif kind != "branch" and value in question.paths:
            ties.append(Tie.EDITED if kind == "edited" else Tie.FILE)
        elif kind == "path" and _holds(value, question):
            ties.append(Tie.FOLDER)
    # A folder's anchor lists one of its files, which is tied no more closely than the others.
    return ties or ([Tie.FILE] if is_here_now else [])


def _tie_text(text: str, question: WhyQuestion) -> Iterator[Tie]:
    paths, names = list_mentions(text)
    if not set(names).isdisjoint(question.names):
        yield Tie.DEFINITION
    for word in paths:
        if any(f"/{path}".endswith(f"/{word}") for path in question.paths):
            yield Tie.FILE
        elif _holds(word, question):
            yield Tie.FOLDER


def _holds(folder: str, question: WhyQuestion) -> bool:
    return any(path.startswith(f"{folder.rstrip('/')}/") for path in question.paths)
