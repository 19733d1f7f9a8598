"""What a decision is about, where it answers a question or only points back at something said."""

from alembic_client.meetings.patterns import Pattern, any_of, words
from extractors.notes.core.questions import is_raised, topic_of
from extractors.notes.core.replies import UNSURE
from extractors.notes.core.sentences import Sentence

_LOOK_BACK = 8
_POINTERS = words("that it this so them those isso isto disso assim")
# The words with which a decision is announced. They say nothing of its subject.
_ANNOUNCING = words(r"""we we've we'll we're i i've let's let us the a team group have has had is are was will won't not
no yes ok okay well then right all just now finally actually after for in on end to of and but with against ahead
forward going gonna do doing go decided? decision agreed? approved? settled chosen? opted resolved rejected accepted
adopt drop dropping keep keeping use stick sticking stay proceed postpone postponing defer scrap skip cancel
nos decidimos combinamos optamos aprovamos ficou decidido combinado vamos nao sim entao que por com fazer manter
avancar seguir adiar""")
_PROPOSAL = words(r"""(?:we|you)_(?:should|could|can|might) let's i_(?:propose|suggest) (?:what|how)_about proposal
proposed suggested proponho sugiro podemos podiamos deviamos""")
_ASKS_FOR_A_CHOICE = Pattern(
    r"\b"
    + any_of(r"(?:should|shall|do|can|are|will)_we which whether devemos vamos qual (?:to|we)_decided?")
    + r"\b"
)


def says_nothing_alone(decision: Sentence) -> bool:
    """Whether a decision names no subject, as in "We decided not to do that"."""
    return not any(map(str.isalnum, _POINTERS.re.sub("", _ANNOUNCING.re.sub("", decision.plain))))


def find_subject(sentences: list[Sentence], index: int, decided: set[int]) -> int | None:
    """Return the place of the question or proposal that a decision with no subject of its own refers to."""
    earlier = _list_since_last_decision(sentences, index, decided)
    for at in earlier:
        if is_raised(sentences[at]) or _PROPOSAL.re.search(sentences[at].plain):
            return at
    statements = (
        at for at in earlier if not sentences[at].is_question and not UNSURE.re.search(sentences[at].plain)
    )
    return next((at for at in statements if len(topic_of(sentences[at])) > 1), None)


def find_question(sentences: list[Sentence], index: int, decided: set[int]) -> int | None:
    """Return the place of the last question before a decision, if it asks for the choice that the decision makes."""
    earlier = _list_since_last_decision(sentences, index, decided)
    at = next((at for at in earlier if is_raised(sentences[at])), None)
    if at is None or not _ASKS_FOR_A_CHOICE.re.search(sentences[at].plain):
        return None
    return at if _stems(sentences[at]) & _stems(sentences[index]) else None


def _stems(sentence: Sentence) -> frozenset[str]:
    return topic_of(sentence) - {"decid", "decis", "agree"}


def _list_since_last_decision(sentences: list[Sentence], index: int, decided: set[int]) -> list[int]:
    """Return the places of the few sentences before this one, nearest first, back to another decision."""
    places: list[int] = []
    for at in reversed(range(max(0, index - _LOOK_BACK), index)):
        if at in decided and not says_nothing_alone(sentences[at]):
            return places or [at]
        if at not in decided:
            places.append(at)
    return places
