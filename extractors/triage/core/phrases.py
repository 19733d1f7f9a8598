"""Finds phrases in one pass over the words. Rules hold no regular expressions, so none can make it slow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from alembic_client.text import quoted
from extractors.triage.core.words import WORD, fold

T = TypeVar("T")
START = "^"
MAX_WORDS = 12
MAX_SPELLINGS = 1000
_PART = re.compile(rf"\^|(?:{WORD.pattern})\*?")


def spell_out(phrase: str) -> list[list[str]]:
    """Return each run of words that a phrase stands for.

    `(a|b|)` is a choice, and `crash*` a word's beginning.
    """
    runs = []
    for spelling in _spellings(phrase):
        if _PART.sub("", spelling).strip(" -/") or START in spelling.lstrip()[1:]:
            raise ValueError(f"{quoted(phrase)} is not a phrase. Use words, (a|b), word* and a leading ^")
        run = [fold(word) for word in _PART.findall(spelling)]
        if not 0 < len(run) - run.count(START) <= MAX_WORDS:
            raise ValueError(f"{quoted(phrase)} must have 1 to {MAX_WORDS} words")
        runs.append(run)
    return runs


def _spellings(phrase: str) -> list[str]:
    """Expand a phrase's choices, which may nest, into all its spellings.

    An unpaired bracket is left in, for the caller to refuse.
    """
    groups: list[tuple[list[str], list[str]]] = []
    ended: list[str] = []
    current = [""]
    for piece in re.split(r"([()|])", phrase):
        if piece == "(":
            groups.append((ended, current))
            ended, current = [], [""]
        elif piece == "|":
            ended, current = ended + current, [""]
        elif piece == ")" and groups:
            choices = ended + current
            ended, before = groups.pop()
            current = [start + choice for start in before for choice in choices]
        else:
            current = [start + piece for start in current]
        if len(ended) + len(current) > MAX_SPELLINGS:
            raise ValueError(f"{quoted(phrase)} has more than {MAX_SPELLINGS} spellings. Split it")
    return [phrase] if groups else ended + current


@dataclass(slots=True)
class _Node(Generic[T]):
    next: dict[str, "_Node[T]"] = field(default_factory=dict)
    values: list[T] = field(default_factory=list)


class Phrases(Generic[T]):
    def __init__(self) -> None:
        self._root = _Node[T]()
        self._stems: dict[str, set[str]] = {}

    def add(self, phrase: str, value: T) -> None:
        for run in spell_out(phrase):
            node = self._root
            for word in run:
                if word.endswith("*"):
                    self._stems.setdefault(word[:-1][:3], set()).add(word[:-1])
                node = node.next.setdefault(word, _Node())
            node.values.append(value)

    def find(self, words: Sequence[str]) -> Iterator[tuple[T, int, int]]:
        """Yield each match's value, with the places of its first and last word."""
        opening = self._root.next.get(START)
        partial: list[tuple[_Node[T], int]] = []
        known: dict[str, list[str]] = {}
        for place, word in enumerate(words):
            partial.append((self._root, place))
            if opening and (place == 0 or words[place - 1] in ".!?:"):
                partial.append((opening, place))
            keys = known.get(word) or known.setdefault(word, self._keys(word))
            partial = [(node.next[key], first) for node, first in partial for key in keys if key in node.next]
            for node, first in partial:
                for value in node.values:
                    yield value, first, place

    def _keys(self, word: str) -> list[str]:
        stems = (stem for size in (1, 2, 3)[: len(word)] for stem in self._stems.get(word[:size], ()))
        return [word, *sorted(f"{stem}*" for stem in stems if word.startswith(stem))]
