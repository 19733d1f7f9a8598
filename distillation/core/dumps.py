"""Logs and dumps that a person pasted. Their first and last lines are sent, and the rest is marked as left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from distillation.core.spans import SentTurn, Span, split_turn
from memory.core.echoes import own_spans

_MIN_LEFT_OUT, _KEPT_AT_START, _KEPT_AT_END, _KEPT_ERRORS, _MARK_BYTES = 400, 300, 200, 3, 50
# A very long line is taken in pieces, since a person may go on typing at the end of what they pasted.
_LINE = re.compile(r"[^\r\n]{1,400}[\r\n]*")
_WORD = re.compile(r"[(\"'“*]*[^\W\d_]+(?:['\u2019-][^\W\d_]+)*[.,;:!?)\"'”*]*")
_OUTPUT = re.compile(
    r"\s*(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\[?(?:\w{3} +\d+ )?\d\d:\d\d:\d\d|[{}]|\"[^\"]+\": "
    r"|\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\b|(?:---|===) [A-Z]{3}|at \S+ ?\(|File \""
    r"|\S+\.\w+:\d+(?::\d+)?: |npm (?:ERR|WARN))"
)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) \S|\s*\|.*\|\s*$")
_ERROR = re.compile(r"error|fatal|panic|exception|fail", re.IGNORECASE)


class DumpSpan(Span):
    """A span of which only a mark is sent."""

    @property
    def size(self) -> int:
        return _MARK_BYTES


def _is_output(line: str) -> bool:
    """Tell a program's line from a person's. Text in another script than Latin counts as a person's."""
    if _OUTPUT.match(line):
        return True
    if _LIST_ITEM.match(line) or any(letter > "\u024f" and letter.isalpha() for letter in line):
        return False
    are_words = [bool(_WORD.fullmatch(token)) for token in line.split()]
    in_a_row = max((len(list(run)) for is_word, run in groupby(are_words) if is_word), default=0)
    is_indented = line[0] in " \t"
    return in_a_row < (6 if is_indented else 3) and not (
        any(are_words) and all(are_words) and not is_indented
    )


def find_dumps(turn: SentTurn) -> list[range]:
    """Return the stretches of a turn that are left out."""
    if turn.role != "user" or len(turn.text) < _MIN_LEFT_OUT + _KEPT_AT_START:
        return []
    return [
        dump
        for start, end in own_spans(turn.text)
        for is_output, lines in groupby(_LINE.finditer(turn.text, start, end), lambda one: _is_output(one[0]))
        if is_output
        for dump in _abridge(list(lines))
    ]


def _abridge(lines: list[re.Match[str]]) -> Iterator[range]:
    """Leave out a dump's lines, but for its ends and its first errors, which a fix is recognised by."""
    first, last = lines[0].start() + _KEPT_AT_START, lines[-1].end() - _KEPT_AT_END
    middle = [line for line in lines if first <= line.start() and line.end() <= last]
    errors = {re.sub(r"\d", "", line[0]): line for line in reversed(middle) if _ERROR.search(line[0])}
    kept = sorted(line.start() for line in errors.values())[:_KEPT_ERRORS]
    for is_kept, run in groupby(middle, lambda line: line.start() in kept):
        some = list(run)
        if not is_kept and len(dump := range(some[0].start(), some[-1].end())) >= _MIN_LEFT_OUT:
            yield dump


def cut_turn(turn: SentTurn, max_bytes: int, sent: Sequence[range] = ()) -> Iterator[Span]:
    """Split a turn as `split_turn` does, with each dump that no request has had as one small span."""
    start = 0
    for dump in () if turn.is_narration else find_dumps(turn):
        if not any(part.start < dump.stop and dump.start < part.stop for part in sent):
            before = split_turn(replace(turn, text=turn.text[: dump.start]), max_bytes, [range(start), *sent])
            yield from (replace(span, turn=turn) for span in before)
            yield DumpSpan(turn, dump.start, dump.stop)
            start = dump.stop
    yield from split_turn(turn, max_bytes, [range(start), *sent])


def rebuild_span(turn: SentTurn, start: int, end: int, is_context: bool) -> Span:
    """Make a span again from its stored bounds."""
    is_dump = not is_context and range(start, end) in find_dumps(turn)
    return DumpSpan(turn, start, end) if is_dump else Span(turn, start, end, is_context)


def write_spans(spans: Sequence[Span]) -> str:
    """Write what a model reads of some spans of one turn."""
    return "".join(
        f"[{len(span.text):,} characters of pasted output left out]\n"
        if isinstance(span, DumpSpan)
        else span.text
        for span in spans
    )
