"""Finding a claim's quotes in what was sent, and what they show of who stands behind it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from alembic_client.documents.kinds import WRITERS
from alembic_client.terms import content_terms
from distillation.core.assent import has_doubt, is_answer, is_approved_plan, is_assent, is_pick
from distillation.core.quotes import find_sentences, is_too_short, locate
from distillation.core.spans import Span
from distillation.core.specifics import find_unsupported
from memory.core.quoting import Backing

_PLACES_OF_A_QUOTE = 3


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
        yield Found(span, place, span.turn.text, span.start, span.end)
        yield from (
            Found(span, place, action.text, 0, len(action.text), number) for number, action in span.actions
        )


def find_quote(quote: str, spans: Sequence[Span]) -> list[Found]:
    """Find every place that holds a quote.

    What a person said comes first, as better evidence than a repetition of it.
    """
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


def find_backing(claim: str, quotes: Sequence[Found], spans: Sequence[Span], project: str) -> Backing:
    """Tell who backs a claim, given its main text. A person stands behind it only as far as the quotes show."""
    if written := {one.span.turn.role for one in quotes}.intersection(WRITERS):
        return Backing.BOT if "bot" in written else Backing.DOCUMENT
    own = [one for one in quotes if one.is_persons]
    others = [one for one in quotes if not one.is_persons]
    # Claude Code can start a session with the plan that the person approved in the last one.
    plans = [one for one in own if one.whole.startswith("Implement the following plan:")]
    if not (others or plans):
        return Backing.SAID
    terms = content_terms(claim)

    def held(some: Iterable[Found]) -> set[str]:
        return terms & content_terms(" ".join(one.text for one in some))

    agreed = plans + [one for one in others if is_approved_plan(one.span.turn.key) and one.action is None]
    for answer, proposal in product(own, others):
        if not _answers(answer, proposal, spans):
            continue
        is_chosen = is_answer(answer.span.turn.key) or is_pick(answer.whole, proposal.whole)
        is_firm_choice = is_chosen and held([answer]) and not has_doubt(answer.whole)
        if is_assent(answer.whole) or is_firm_choice:
            agreed += [answer, proposal]

    def is_statement(one: Found) -> bool:
        is_question = one.sentences.rstrip().endswith("?")
        is_reply = any(_answers(one, proposal, spans) for proposal in others)
        is_doubtful_reply = is_reply and has_doubt(one.whole) and not has_doubt(claim)
        return not (is_question or is_doubtful_reply)

    stated = [one for one in own if one not in agreed and is_statement(one)]
    has_specifics = find_unsupported(claim, "\n".join([project, *(one.whole for one in own)])) is None
    is_agreed = bool(agreed) and 3 * len(held(agreed)) >= len(held(quotes))
    is_said = bool(held(stated)) and 2 * len(held(stated)) >= len(held(quotes)) and has_specifics
    # Who states the problem and accepts the remedy has said half of the words, and has not said the remedy.
    if is_said and not (is_agreed and held(agreed) - held(stated)):
        return Backing.SAID
    return Backing.AGREED if is_agreed else Backing.ASSISTANT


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
