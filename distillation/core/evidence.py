"""Finding a claim's quotes in what was sent, and what they show of who stands behind it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from distillation.core.assent import is_approved_plan, is_assent, is_refusal
from distillation.core.quotes import find_sentences, is_too_short, locate
from distillation.core.spans import Span
from distillation.core.specifics import find_unsupported
from memory.core.quoting import Backing
from memory.core.terms import content_terms

_PLACES_OF_A_QUOTE = 3


@dataclass(frozen=True)
class Found:
    """A passage of a turn, or of one of its actions."""

    span: Span
    place: int
    """Of its span in the request."""
    whole: str
    start: int
    end: int
    action: int | None = None

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]

    @property
    def sentences(self) -> str:
        return find_sentences(self.whole, self.start, self.end)

    @property
    def is_persons(self) -> bool:
        return self.span.turn.role == "user" and self.action is None


def _list_texts(spans: Sequence[Span]) -> Iterator[Found]:
    for place, span in enumerate(spans):
        yield Found(span, place, span.turn.text, span.start, span.end)
        yield from (Found(span, place, deed.text, 0, len(deed.text), number) for number, deed in span.actions)


def find_quote(quote: str, spans: Sequence[Span]) -> list[Found]:
    """Everywhere that it stands. What a person said comes first, as better evidence than a repetition of it."""
    found = [
        Found(one.span, one.place, one.whole, one.start + at[0], one.start + at[1], one.action)
        for one in _list_texts(spans)
        if (at := locate(quote, one.text))
    ]
    return sorted(found, key=lambda one: not one.is_persons)


def list_readings(
    quotes: Sequence[str], places: Sequence[list[Found]], spans: Sequence[Span]
) -> Iterator[list[Found]]:
    """The ways to choose a place for each quote. A short one, such as "yes", is looked for near the others."""
    long = [n for n, quote in enumerate(quotes) if not is_too_short(quote)]
    for chosen in product(*(islice(places[n], _PLACES_OF_A_QUOTE) for n in long)):

        def distance(one: Found, others: Sequence[Found] = chosen) -> tuple[bool, int]:
            is_answer = any(_answers(one, other, spans) for other in others)
            return not is_answer, min(abs(one.place - other.place) for other in others)

        fixed = dict(zip(long, chosen, strict=True))
        yield [fixed.get(n) or min(places[n], key=distance) for n in range(len(quotes))]


def _answers(answer: Found, proposal: Found, spans: Sequence[Span]) -> bool:
    """Whether this is the person's first turn after the assistant's last."""
    between = spans[proposal.place + 1 : answer.place]
    is_next = proposal.place < answer.place and all(one.turn is proposal.span.turn for one in between)
    return answer.is_persons and not proposal.is_persons and is_next


def find_backing(claim: str, quotes: Sequence[Found], spans: Sequence[Span], project: str) -> Backing:
    """`claim` is its main text. A person stands behind it only as far as the quotes show."""
    own = [one for one in quotes if one.is_persons]
    others = [one for one in quotes if not one.is_persons]
    if not others:
        return Backing.SAID
    terms = content_terms(claim)
    stated = [one for one in own if not one.sentences.rstrip().endswith("?")]
    by_person, by_assistant = (
        terms & content_terms(" ".join(one.text for one in some)) for some in (stated, others)
    )
    has_specifics = find_unsupported(claim, "\n".join([project, *(one.whole for one in own)])) is None
    if by_person and 2 * len(by_person) >= len(by_person | by_assistant) and has_specifics:
        return Backing.SAID
    for answer, proposal in product(own, others):
        # To pick one of the options by its name is to agree.
        is_choice = answer in stated and by_person & by_assistant and not is_refusal(answer.whole)
        is_short = len(answer.whole.split(maxsplit=12)) <= 12
        if _answers(answer, proposal, spans) and (
            is_assent(answer.span.turn.key, answer.whole) or (is_choice and is_short)
        ):
            return Backing.AGREED
    is_plan = any(is_approved_plan(one.span.turn.key) and one.action is None for one in others)
    return Backing.AGREED if is_plan else Backing.ASSISTANT


def find_nearest(words: str, spans: Sequence[Span]) -> Found | None:
    """The sentence that shares most with a quote that wasn't found."""
    wanted, best, most = content_terms(words), None, 0.0
    for one in _list_texts(spans):
        for sentence in re.compile(r"\S.{0,600}?(?:[.!?。](?=\s)|$)", re.MULTILINE).finditer(
            one.whole, one.start, one.end
        ):
            terms = content_terms(sentence[0])
            if (score := len(terms & wanted) * (1 + 1 / (len(terms) + 50))) > most:
                best, most = Found(one.span, one.place, one.whole, *sentence.span(), one.action), score
    return best
