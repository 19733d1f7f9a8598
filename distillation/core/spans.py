"""Turns, and the parts of them that go into each request."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from alembic_client.documents.kinds import WRITERS
from alembic_client.histories.actions import Action
from distillation.core.assent import is_answer, is_assent, is_pick
from memory.core.echoes import own_spans

MAX_BYTES = 20_000
MAX_DOCUMENT_BYTES = 4000
"""Nearly every line of a document may be a rule, and the reply must have room for them all."""
_TAG_BYTES = 60


@dataclass(frozen=True)
class SentTurn:
    key: str
    role: str
    text: str
    actions: tuple[tuple[int, Action], ...] = ()
    """The useful ones, each with its number. They are sent with the turn's end."""
    is_narration: bool = False
    """Its text only announces its actions, and is not sent."""

    @cached_property
    def digest(self) -> str:
        """The turn's digest, which is the same stored or not, and in any space, so that it is paid for once."""
        return hashlib.sha256(f"{self.key}\n{self.role}\n{self.text}".encode()).hexdigest()[:32]

    @cached_property
    def action_bytes(self) -> int:
        return sum(len(action.text.encode()) + _TAG_BYTES for _, action in self.actions)


@dataclass(frozen=True)
class Span:
    turn: SentTurn
    start: int
    end: int
    is_context: bool = False
    """Another request has it. It is here only because the next turn answers it."""

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end]

    @property
    def actions(self) -> tuple[tuple[int, Action], ...]:
        return self.turn.actions if self.end == len(self.turn.text) and not self.is_context else ()

    @property
    def size(self) -> int:
        said = 0 if self.turn.is_narration else len(self.text.encode()) + _TAG_BYTES
        return said + (self.turn.action_bytes if self.actions else 0)


def split_turn(turn: SentTurn, max_bytes: int = MAX_BYTES, sent: Sequence[range] = ()) -> Iterator[Span]:
    """The parts of a turn to send: all but echoes of our own text and what was `sent`, cut to fit a request."""
    if turn.is_narration and not turn.actions:
        return
    room = max(max_bytes - turn.action_bytes, max_bytes // 2) - _TAG_BYTES
    for start, end in own_spans(turn.text):
        while start < end:
            if earlier := next((part for part in sent if start in part), None):
                start = earlier.stop
                continue
            piece = turn.text[start : min(end, start + max_bytes)].encode()[:room].decode(errors="ignore")
            cut = len(piece) if start + len(piece) == end else _natural_end(piece)
            if piece[:cut].strip():
                yield Span(turn, start, start + cut)
            start += cut


def _natural_end(piece: str) -> int:
    for boundary in (r"\n\n", r"\n", r"[.!?]\s|。", r"\s"):
        if ends := [found.end() for found in re.compile(boundary).finditer(piece, len(piece) // 2)]:
            return ends[-1]
    return len(piece)


def pack(
    spans: Iterable[Span], max_bytes: int = MAX_BYTES, turns: Sequence[SentTurn] = ()
) -> Iterator[list[Span]]:
    """Fill each request with as many whole spans as fit. A person's answer stays with the turn that it answers.

    That turn moves to the answer's request. If it is too long for that, or was sent before, its end is repeated.
    `turns` are all of the session's.
    """
    if turns and turns[0].role in WRITERS:
        max_bytes = min(max_bytes, MAX_DOCUMENT_BYTES)
    asked = {turn.key: last for last, turn in pairwise(turns) if last.role != turn.role == "user"}
    batch: list[Span] = []
    size = 0
    for span in spans:
        question, group = asked.get(span.turn.key) if span.start == 0 else None, [span]
        is_here = bool(question and batch and batch[-1].turn is question)
        is_full = bool(batch) and size + span.size > max_bytes
        last_can_move = len(batch) > 1 and batch[-1].size + span.size <= max_bytes
        if is_here and is_full and last_can_move:
            group.insert(0, batch.pop())
        elif question and (is_full if is_here else _leans_on(span, question)):
            group[:0] = _ending(question, min(max_bytes // 4, max_bytes - span.size))
        needed = sum(one.size for one in group)
        if batch and (is_full or size + needed > max_bytes):
            yield batch
            batch, size = [], 0
        batch += group
        size += needed
    if batch:
        yield batch


def _leans_on(span: Span, question: SentTurn) -> bool:
    return is_answer(span.turn.key) or is_assent(span.text) or is_pick(span.text, question.text)


def _ending(turn: SentTurn, max_bytes: int) -> list[Span]:
    for start, end in list(own_spans(turn.text))[-1:] if max_bytes > 2 * _TAG_BYTES else ():
        kept = turn.text[start:end].encode()[_TAG_BYTES - max_bytes :].decode(errors="ignore")
        if len(kept) < end - start:
            kept = kept[len(list(takewhile(str.isalnum, kept[:40]))) :]
        return [Span(turn, end - len(kept), end, is_context=True)]
    return []
