"""Pieces joined into sentences, however cues, wrapping and crosstalk have cut them."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from alembic_client.meetings.names import label_kind
from alembic_client.meetings.patterns import Pattern, any_of, fold, words
from alembic_client.meetings.pieces import Piece

MAX_SENTENCE = 1000
"""Longer ones aren't judged, which bounds the work of every pattern."""
_INTERJECTION = 100
_END = Pattern(r"""(?<![.!?…])[.!?…]++["'\u201d\u2019)]*+ """)
_FINISHED = Pattern(r"""(?:[!?]|(?<!\.)\.)["'\u201d\u2019)]*$""")
_ABBREVIATION = Pattern(
    r"(?<!\d )(?:\b"  # After a number it is a unit.
    + any_of(r"mrs? ms dra? sra? prof enga? vs e\.g i\.e p\.ex approx aprox")
    + r"|(?<!plan )(?<!plano )(?<!option )(?<!opcao )(?<![^ ])[b-df-hj-np-z])$"
)
_SHORT_FORM = Pattern(r"\b" + any_of(r"etc inc ltda? lda [ap]\.m s\.a jan feb aug sept? oct nov dec") + "$")
_TAIL = Pattern(any_of("by before until if unless ate antes se caso") + r"\b")
_DANGLING = Pattern(
    r"(?:[,:-]|\.\.\.|…|\b"
    + any_of("""the an? to of by on in for with and or but that if whether so think thought said say says hope
    maybe perhaps sure mean means wish will \\w+'ll not next before until about from at then because told_\\w+
    os? as um uma de d[oa]s? para pra com em n[oa] e ou mas que se ate por talvez nao vou vai""")
    + ")$"
)
_CONDITION = words("if unless when once suppose se caso quando")
_OPENER = Pattern(
    any_of(
        r"""i(?:'ll|'m|_will) we(?:'ll|'ve|_will|_decided|_agreed) let's decision action eu_vou decidimos ficou"""
    )
    + r"\b"
)
_CAPITAL_OPENER = Pattern(
    any_of(r"""we you they the it this that what who when how why can could should do does is are ok okay so also
    eu nos vou vamos o a os as quem qual quando como entao \w+_(?:will|vai)""")
    + r"\b"
)
_LABEL = Pattern(
    r"(?:(?:ok|okay|so|and|entao|e),? ){0,2}([a-z][a-z0-9 #-]{0,30}?)(?: (?:for|para)(?= [\w ]{1,30}:)| ?:| -) "
)
_TAG = Pattern(
    r"\[(action|ai|todo|decision)\]:? |(action(?: item)?|ai|todo) ?[(\[]@?([^()\[\]]{1,40})[)\]]:? "
)


@dataclass(slots=True)
class Sentence:
    quote: str
    line: int
    speaker: str | None
    kind: str = ""
    start: int = 0
    """Where the words after a label begin."""
    is_written: bool = False
    owner: str | None = None
    due: str | None = None
    text: str = field(init=False)
    plain: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = self.quote[self.start :]
        self.plain = fold(self.text)

    @property
    def is_question(self) -> bool:
        return "?" in self.text[-4:]


def read_sentences(pieces: list[Piece]) -> list[Sentence]:
    found = [sentence for run in _join(pieces) for sentence in _split(run)]
    return sorted(found, key=lambda sentence: sentence.line)


def _join(pieces: list[Piece]) -> list[list[Piece]]:
    runs: list[list[Piece]] = []
    for piece in pieces:
        if piece.text and piece.kind not in ("heading", "aside"):
            run = None if piece.is_apart else _run_to_continue(runs[-3:], piece)
            if piece.is_wrapped and runs:
                runs[-1].append(piece)
            elif run:
                run.append(piece)
            else:
                runs.append([piece])
    return runs


def _run_to_continue(recent: list[list[Piece]], piece: Piece) -> list[Piece] | None:
    head = fold(piece.text[:60])
    is_lower = piece.text.lstrip(".… ")[:1].islower()
    for distance, run in enumerate(reversed(recent)):
        last, speaker = run[-1], run[0].speaker
        if last.is_whole:
            break
        tail = fold(last.text[-120:])
        is_open = not _FINISHED.re.search(tail[-6:])
        is_dangling = is_open and bool(_DANGLING.re.search(tail[-20:]))
        is_next_and_unnamed = not distance and piece.speaker is None
        runs_on = is_next_and_unnamed and is_lower and is_open
        if speaker == piece.speaker or runs_on:
            if not is_open:
                is_title = tail[-1] == "." and _ABBREVIATION.re.search(tail[-20:-1])
                is_afterthought = is_lower and tail[-1] == "." and _TAIL.re.match(head)
                return run if is_title or is_afterthought else None
            if is_dangling:
                return run
            if not distance and speaker and _CONDITION.re.search(tail.rpartition(". ")[2]):
                return run
            is_new_question = distance and _CAPITAL_OPENER.re.match(head) and "?" in piece.text
            if _OPENER.re.match(head) or is_new_question:
                return None
            if is_lower or piece.text[0].isdigit():
                return run
            may_go_on = not distance and (speaker or piece.is_cue) and not last.is_written
            return run if may_go_on and not _CAPITAL_OPENER.re.match(head) else None
        if last.is_written or len(run) > 2 or len(last.text) > _INTERJECTION:
            break
    return None


def _split(run: list[Piece]) -> Iterator[Sentence]:
    text = " ".join(piece.text for piece in run)
    plain = fold(text)
    offsets = list(accumulate(len(piece.text) + 1 for piece in run))
    ends = [found.end() for found in _END.re.finditer(text) if _ends_here(text, plain, *found.span())]
    first, kind, start = run[0], run[0].kind, 0
    if first.is_whole:
        ends = []
    if kind or ":" in plain[:40]:
        ends = [end for end in ends if not _is_field(plain[end : end + 20])]
    for end in [*ends, len(text)]:
        label = _LABEL.re.match(plain[start : min(end, start + 60)])
        labelled = label_kind(label[1]) if label and kind != "done" and not first.is_whole else ""
        line = run[bisect_right(offsets, start)].line
        skip = label.end() if label and labelled else 0
        owner = first.owner
        if not labelled and kind != "done" and (tag := _TAG.re.match(plain, start, end)):
            labelled, skip = label_kind(tag[1] or tag[2]), tag.end() - start
            owner = text[slice(*tag.span(3))] if tag[3] else owner
        quote = text[start:end].strip()
        yield Sentence(quote, line, first.speaker, labelled or kind, skip, first.is_written, owner, first.due)
        kind, start = kind if kind in ("done", "report") else "", end


def _is_field(plain: str) -> bool:
    return plain.startswith(("owner:", "due:", "due ", "deadline:", "responsavel:", "prazo:"))


def _ends_here(text: str, plain: str, start: int, end: int) -> bool:
    mark, before, is_lower = text[start : end - 1], plain[max(start - 12, 0) : start], text[end].islower()
    if mark in ("...", "…"):
        return not (is_lower or _DANGLING.re.search(before))
    if mark != ".":
        return True
    if _OPENER.re.match(plain, end) and not before.endswith(("e.g", "i.e", "p.ex")):
        return True
    if _ABBREVIATION.re.search(before) or (not text[end].isupper() and _SHORT_FORM.re.search(before)):
        return False
    # Captions put a full stop at a pause, as in "I'll send it. by Friday".
    return not (is_lower and _TAIL.re.match(plain, end))
