"""Whether the passage that a record was read in still stands in its document."""

from itertools import pairwise

from alembic_client.anchors.comparing import Comparison, Finding
from alembic_client.anchors.repository import Clone
from alembic_client.anchors.shapes import MOVED, Anchor, Result, State, Subject
from alembic_client.documents.adrs import is_in_force, read_adr
from alembic_client.documents.globs import read_globs
from alembic_client.documents.loaded import flatten
from alembic_client.documents.markup import split_front

NEARLY_ALL = 0.85


def add_passage(clone: Clone, subject: Subject, result: Result) -> None:
    """Add a record's passage to the result of its other anchors. Only the passage's leaving makes it gone."""
    if (finding := _compare_passage(clone, subject)) is None:
        return
    result["anchors"] = [*result["anchors"], Anchor(kind="passage", value=subject["passage"][0])]
    result["files"] = sorted({*result["files"], *finding.files})
    result["is_settled"] = result["is_settled"] and finding.state != State.UNANCHORED
    if finding.state in MOVED or result["state"] == State.UNANCHORED:
        result["state"], result["reason"] = finding.state, finding.reason
        result["cause"] = "" if finding.place is None else clone.line[finding.place].hash
    elif result["state"] == State.GONE:
        result["state"] = State.CHANGED


def _compare_passage(clone: Clone, subject: Subject) -> Finding | None:
    """The passage's state, or None if a person has said that the record holds without it."""
    path, quote = subject["passage"]
    confirmed = clone.places.get(subject.get("confirmed", ""))
    start = max(clone.find_place_at(subject["at"]), 0)
    now, touches = Comparison(clone, start, set(), {}).follow(path)
    text, wanted = clone.read(f"{clone.tip}:{now}"), flatten(quote)
    versions = [f"{clone.line[start].hash}:{path}", *(touch.blob for touch in touches)]
    if wanted in flatten(text):
        if subject.get("is_accepted_adr") and (adr := read_adr(text)) and not is_in_force(adr.status):
            cause = touches[-1].place if touches else start
            finding = Finding(State.CHANGED, f"The ADR {now} is no longer accepted.", cause, (now,))
        elif (touch := _find_new_globs(clone, versions, wanted)) is not None:
            cause = touches[touch].place
            finding = Finding(State.CHANGED, f"The rule {now} now holds for other files.", cause, (now,))
        else:
            return Finding(State.UNCHANGED, f"Its passage is still in {now}.", files=(now,))
    else:
        had = [bool(name) and wanted in flatten(clone.read(name)) for name in versions]
        if not any(had):
            return Finding(State.UNANCHORED, f"Its passage has not reached {path} on {clone.branch}.")
        cause = touches[len(had) - 1 - had[::-1].index(True)].place
        if _is_reworded(quote, text):
            finding = Finding(State.CHANGED, f"Its passage in {now} has been reworded.", cause, (now,))
        else:
            finding = Finding(State.GONE, f"Its passage has left {path}.", cause, (now,))
    return None if confirmed is not None and cause <= confirmed else finding


def _find_new_globs(clone: Clone, versions: list[str], wanted: str) -> int | None:
    """The number of the last change to a rule's globs, unless they are what they were when it first had the passage."""
    texts = (clone.read(name) if name else "" for name in versions)
    globs = [
        (number, set(read_globs(split_front(text)[0], "")))
        for number, text in enumerate(texts, -1)
        if wanted in flatten(text)
    ]
    if not globs or globs[0][1] == globs[-1][1]:
        return None
    return max(number for (_, before), (number, after) in pairwise(globs) if before != after)


def _is_reworded(quote: str, text: str) -> bool:
    """Whether a text still holds nearly all of a quote's pairs of words."""
    pairs = set(pairwise(flatten(quote).split()))
    return len(pairs & set(pairwise(flatten(text).split()))) >= NEARLY_ALL * len(pairs) > 0
