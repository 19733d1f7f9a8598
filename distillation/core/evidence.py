"""Finding a claim's quotes in what was sent, and what they show of who stands behind it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from alembic_client.terms import content_terms
from distillation.core.assent import is_approved_plan
from distillation.core.dumps import DumpSpan
from distillation.core.quotes import find_sentences, is_too_short, locate
from distillation.core.spans import Span
from memory.core.quoting import Backing

_PLACES_OF_A_QUOTE = 3
_LONGEST_TYPED = 1500


@dataclass(frozen=True, eq=False)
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
        if not isinstance(span, DumpSpan):
            yield Found(span, place, span.turn.text, span.start, span.end)
        yield from (
            Found(span, place, action.text, 0, len(action.text), number) for number, action in span.actions
        )


def find_quote(quote: str, spans: Sequence[Span]) -> list[Found]:
    """Find every place that holds a quote, in order. Whoever said it first is its speaker, and the rest repeat it."""
    return [
        Found(one.span, one.place, one.whole, one.start + at[0], one.start + at[1], one.action)
        for one in _list_texts(spans)
        if (at := locate(quote, one.text))
    ]


def list_readings(
    quotes: Sequence[str], places: Sequence[list[Found]], spans: Sequence[Span]
) -> Iterator[list[Found]]:
    """The ways to choose a place for each quote. A short one, such as "yes", is looked for near the others."""
    long = [n for n, quote in enumerate(quotes) if not is_too_short(quote)]
    long = long or [min(range(len(quotes)), key=lambda n: len(places[n]))]
    for chosen in product(*(islice(places[n], _PLACES_OF_A_QUOTE) for n in long)):

        def distance(one: Found, others: Sequence[Found] = chosen) -> tuple[bool, int]:
            is_answer = any(_answers(one, other, spans) for other in others)
            return not is_answer, min(abs(one.place - other.place) for other in others)

        fixed = dict(zip(long, chosen, strict=True))
        yield [fixed.get(n) or min(places[n], key=distance) for n in range(len(quotes))]


def _answers(answer: Found, proposal: Found, spans: Sequence[Span]) -> bool:
    """Tell whether the answer is the person's first turn after the proposal."""
    between = spans[proposal.place + 1 : answer.place]
    is_next = proposal.place < answer.place and all(one.turn is proposal.span.turn for one in between)
    return answer.is_persons and not proposal.is_persons and is_next


def find_backing(quotes: Sequence[Found], is_called_pasted: bool) -> Backing | None:
    """Tell what a claim's speakers don't show: that text was pasted, or that a plan was approved.

    The model's word that it was pasted is taken, since it only claims less.
    """
    own = [one for one in quotes if one.is_persons]
    others = [one for one in quotes if not one.is_persons]
    if own and (is_called_pasted or any(map(_looks_pasted, own))):
        return Backing.PASTED
    is_approved = all(is_approved_plan(one.span.turn.key) and one.action is None for one in others)
    return Backing.AGREED if others and is_approved else None


def _looks_pasted(quote: Found) -> bool:
    """Tell whether a quote is in a code block, in a block quote, or in the middle of a very long message."""
    before, after = quote.whole[: quote.start].lstrip(), quote.whole[quote.end :].rstrip()
    line = before.rpartition("\n")[2] + quote.text
    is_in_the_middle = len(quote.whole) > _LONGEST_TYPED and "\n\n" in before and "\n\n" in after
    return before.count("```") % 2 == 1 or line.lstrip().startswith(">") or is_in_the_middle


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
