"""What a report lacks."""

import re
from collections.abc import Sequence
from typing import get_args

from extractors.triage.core.cues import Cue
from extractors.triage.core.passages import Passage
from extractors.triage.core.rules import Detail

_STEP = re.compile(r"\d{1,2}\s?[.)-]\s+\S")
# Two parts alone may be a measure, as in "takes 2.5 seconds", and four are an IP address.
_VERSION = re.compile(
    r"(?<![\w.])(?:v\d++|\d++\.\d++\.\d++(?!\.\d))"
    r"|\b(?i:version|versão|versao|release|build|commit)\b[\s:=*`]{1,6}(?i:is |é )?[a-f]{0,8}\d"
    r"|\b(?:[A-Z][A-Za-z]{1,20}|since|on|in|to|using|desde a|na|para a) \d++\.\d++"
    r"(?!\.\d| ?(?:%|(?i:m?s|sec|seg|min|h|[kmg]b|x)(?:ond|undo|ute|uto|our|ora)?s?\b))"
)


def find_missing(passages: Sequence[Passage], cues: Sequence[Cue]) -> list[Detail]:
    given = {cue.rule.gives for cue in cues}
    if sum(passage.place == "body" and bool(_STEP.match(passage.text)) for passage in passages) > 1:
        given.add("steps")
    if any(_VERSION.search(passage.text) for passage in passages):
        given.add("version")
    return [detail for detail in get_args(Detail) if detail not in given]
