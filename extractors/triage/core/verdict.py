"""An issue's type, priority and labels, each with the words that it rests on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

from typing_extensions import TypedDict

from alembic_client.text import shorten
from extractors.triage.core.cues import Cue, find_cues
from extractors.triage.core.issues import Issue
from extractors.triage.core.missing import find_missing
from extractors.triage.core.passages import Place, plain_title, read_passages
from extractors.triage.core.rules import Detail, Kind, Priority, Rules

THRESHOLD = 1


class TriageEvidence(TypedDict):
    about: Literal["type", "priority", "label"]
    value: str
    quote: str
    words: str
    offset: int
    place: Place
    rule: str
    weight: float


class Verdict(TypedDict):
    title: str
    number: int | None
    type: Kind | Literal["unclear"]
    priority: Priority | Literal["unclear"]
    labels: list[str]
    evidence: list[TriageEvidence]
    missing: list[Detail]
    scores: dict[str, float]


def judge(issue: Issue, rules: Rules) -> Verdict:
    passages = list(read_passages(issue, rules.is_boilerplate))
    cues = sorted(find_cues(passages, rules), key=lambda cue: -cue.weight)
    scores = score_types(cues)
    kind = choose_type(scores)
    totals: dict[tuple[str | None, str | None], float] = defaultdict(float)
    for cue in cues:
        totals[cue.rule.priority, cue.rule.label] += cue.weight
    labels = sorted(label for (_, label), total in totals.items() if label and total >= THRESHOLD)
    stated: Priority | None = next(
        (one for one in get_args(Priority) if totals[one, None] >= THRESHOLD), None
    )

    # A tie shows both sides, so that the reader can settle it.
    leaders = {one for one, score in scores.items() if score == max(scores.values()) and score >= THRESHOLD}
    evidence = [
        _evidence("type", cue.rule.type, cue) for cue in cues if cue.rule.type and cue.rule.type in leaders
    ]
    evidence += [_evidence("priority", stated, cue) for cue in cues if stated and cue.rule.priority == stated]
    evidence += [
        _evidence("label", label, cue) for label in labels for cue in cues if cue.rule.label == label
    ]
    return {
        "title": shorten(plain_title(issue), 200),
        "number": issue.number,
        "type": kind,
        "priority": stated or ("unclear" if kind == "unclear" else "normal"),
        "labels": labels,
        "evidence": evidence,
        "missing": find_missing(passages, cues) if kind in ("bug", "unclear") else [],
        "scores": {str(one): score for one, score in scores.items()},
    }


def score_types(cues: Sequence[Cue]) -> dict[Kind, float]:
    """Score each type of issue by its cues. Hints count only for a type that has firmer evidence too."""
    firm = {cue.rule.type for cue in cues if not cue.rule.hint and cue.weight > 0}
    return {
        kind: round(sum((cue.weight for cue in cues if cue.rule.type == kind and kind in firm), 0.0), 2)
        for kind in get_args(Kind)
    }


def choose_type(scores: dict[Kind, float]) -> Kind | Literal["unclear"]:
    best, second, *_ = sorted(scores, key=lambda kind: -scores[kind])
    return best if scores[best] >= THRESHOLD and scores[best] > scores[second] else "unclear"


def _evidence(about: Literal["type", "priority", "label"], value: str, cue: Cue) -> TriageEvidence:
    return {
        "about": about,
        "value": value,
        "quote": cue.quote,
        "words": cue.words,
        "offset": cue.offset,
        "place": cue.place,
        "rule": cue.name,
        "weight": cue.weight,
    }
