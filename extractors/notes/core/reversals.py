"""Decisions that the same meeting took back."""

from bisect import bisect_left

from alembic_client.meetings.patterns import Pattern, words
from extractors.notes.core import doubts
from extractors.notes.core.sentences import Sentence

_UNDOES = words(r"""scratch_that strike_that (?:take|taking)_(?:that|it|this)_back changed?_(?:our|my)_minds?
(?:scrap|forget|ignore|disregard|cancel|undo)_(?:that|what_(?:i|we)_(?:said|decided|agreed))(?=\W*$|[,;:]|_about|_earlier)
(?:revers|revert|rescind|withdraw|overturn|retract|undo|cancel|scrap)\w*_(?:\w+_){1,3}(?:decision|resolution)
(?:decision|resolution|that)_(?:\w+_){0,8}(?:is|was|been)_(?:reversed|rescinded|withdrawn|overturned|cancell?ed|off)
no_longer_stands change_of_plans? on_second_thoughts? (?:not|won't)_(?:\w+_){1,8}after_all
volt(?:amos|ar|o)_atras mud(?:amos|ei)_de_ideia pensando_(?:bem|melhor) esquece(?:m)?_(?:isso|o_que)
decisao_(?:\w+_){0,6}(?:revertida|anulada|cancelada|sem_efeito)""")
_REPLACES = Pattern(
    r"^(?:\w+[,.]? ){0,2}(?:actually|wait|afinal|na verdade)\b|\b(?:instead(?! of)|after all)\b"
)
_IN_PLACE_OF = Pattern(r"\b(?:instead of|rather than|em vez d[eoa]|ao inves d[eoa]) (.*)")
_DENIES = Pattern(r"(?:\b(?:not|no longer|nao)|n't) (.*)")
_CALLS_OFF = Pattern(r"\b(?:let's not|we won't|we will not|we(?:'re| are) (?:not|no longer)|nao vamos) (.*)")
_WORD = Pattern(r"[a-z0-9]{3,}")
_EMPTY = frozenset(
    """the and for that this with not let lets will are was have has our you but then now all after going gonna decid
    decis agree actua inste okay yeah just what said about earli wait back take scrat chang mind minds secon thoug use
    keep stick switc move go ahead rever vamos que com para uma nao afina ficou mante usar""".split()  # noqa: SIM905
)
_NEAR = 6
_CONSIDERED = 50


def find_reversals(sentences: list[Sentence], decided: list[int]) -> dict[int, int]:
    """Map each decision that no longer stands to the sentence that ended it."""
    topics = {at: _topic(sentences[at].plain) for at in decided}
    ended: dict[int, int] = {}
    for index in range(decided[0] + 1 if decided else len(sentences), len(sentences)):
        one = sentences[index]
        if one.is_question or not (index in topics or _may_undo(one.plain)):
            continue
        end = bisect_left(decided, index)
        current = [at for at in reversed(decided[max(end - _CONSIDERED, 0) : end]) if at not in ended]
        if (at := _undone_by(sentences, index, current, topics)) is not None:
            ended[at] = index
    return ended


def _topic(plain: str) -> frozenset[str]:
    return frozenset(word[:5] for word in _WORD.re.findall(plain[:400])) - _EMPTY


def _may_undo(plain: str) -> bool:
    found = _UNDOES.re.search(plain) or _CALLS_OFF.re.search(plain)
    return bool(
        found
        and not doubts.is_framed(plain[: found.start()])
        and any(start <= found.start() < end for start, end in doubts.firm_clauses(plain))
    )


def _undone_by(
    sentences: list[Sentence], index: int, current: list[int], topics: dict[int, frozenset[str]]
) -> int | None:
    plain = sentences[index].plain
    # It names what it gives up: "not the blue one", "in place of the blue one".
    for pattern in (_IN_PLACE_OF, _DENIES):
        named = _topic(found[1].partition(",")[0]) if (found := pattern.re.search(plain)) else frozenset()
        for at in current if named else ():
            was_denied = _DENIES.re.search(sentences[at].plain) or _IN_PLACE_OF.re.search(sentences[at].plain)
            if not was_denied and len(named & topics[at]) > min(len(named), len(topics[at])) * 0.6:
                return at
    undoes = bool(_UNDOES.re.search(plain))
    replaces = index in topics and _REPLACES.re.search(plain)
    if not current or not (undoes or replaces):
        return None
    topic = _topic(plain)
    best = max(current, key=lambda at: len(topic & topics[at]))
    if len(topic & topics[best]) >= (1 if undoes or index - best <= _NEAR * 4 else 2):
        return best
    # With no word in common, it can only point at what was just said.
    is_next = index - current[0] <= (3 if undoes and index not in topics else _NEAR)
    points_back = undoes or "instead" in plain or len(topic) <= 2
    return current[0] if is_next and points_back else None
