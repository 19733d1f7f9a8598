"""Where the rules' phrases occur in an issue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from extractors.triage.core.passages import Passage, Place
from extractors.triage.core.rules import Rule, Rules
from extractors.triage.core.words import WORD, fold, negated

_CONTEXT = 50


@dataclass(frozen=True)
class Cue:
    name: str
    rule: Rule
    place: Place
    words: str
    quote: str
    offset: int
    """Where the words begin in the quote."""

    @property
    def weight(self) -> float:
        return self.rule.weights[self.place]


def find_cues(passages: Iterable[Passage], rules: Rules) -> list[Cue]:
    """Find the cues that the rules match in an issue.

    A rule counts once in each place, so that repeating a word adds nothing.
    """
    cues: dict[tuple[str, Place], Cue] = {}
    read = {place for rule in rules.by_name.values() for place in rule.weights}
    for passage in dict.fromkeys(passages):
        if passage.place not in read:
            continue
        found = list(WORD.finditer(passage.prose))
        words = [fold(word[0]) for word in found]
        for name, first, last in _affirmed(words, rules):
            rule = rules.by_name[name]
            if passage.place in rule.weights and (name, passage.place) not in cues:
                start, end = found[first].start(), found[last].end()
                end = min(end, start + 200)
                cues[name, passage.place] = Cue(
                    name, rule, passage.place, passage.text[start:end], *_around(passage.text, start, end)
                )
    return list(cues.values())


def _affirmed(words: Sequence[str], rules: Rules) -> list[tuple[str, int, int]]:
    """The matches that no negation governs."""
    denied = negated(words)
    kept, spent = [], set()
    for name, first, last in rules.phrases.find(words):
        if first not in denied:
            kept.append((name, first, last))
            continue
        denied.setdefault(last + 1, denied[first])  # A compound falls whole: "not a security vulnerability".
        if kind := rules.by_name[name].type:
            spent.add((kind, denied[first]))
    # A bare "not" suggests a bug, but not the one in "not a bug".
    return [
        (name, first, last) for name, first, last in kept if (rules.by_name[name].type, last) not in spent
    ]


def _around(text: str, start: int, end: int) -> tuple[str, int]:
    """The match with the whole words near it, exactly as written."""
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = before.partition(" ")[2]
    if end + _CONTEXT < len(text):
        after = after.rpartition(" ")[0]
    return before + text[start:end] + after, len(before)
