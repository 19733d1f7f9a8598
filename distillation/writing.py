"""Putting kept claims into memory. The code, never the model, sets origin, status, confidence and marks."""

from collections import Counter
from collections.abc import Iterable, Mapping

from more_itertools import chunked, flatten, map_reduce

from distillation.core.judging import FAILURES
from distillation.core.requests import split_turn
from distillation.models import Batch, Claim, SentSpan
from distillation.turns import SessionTurns, as_turn, find_stored_turns
from memory import storage
from memory.core.honesty import CONFIDENCE, check_quote, plain_claim
from memory.core.records import ERASED, Draft, Origin, Store
from memory.models import Record

CLAIMS_AT_ONCE = 50


def write_claims(material: SessionTurns, claims: Iterable[Claim], author: str) -> Counter[str]:
    """Safe to repeat. Counts the claims that were `new`, and those that became more `evidence`."""
    counts: Counter[str] = Counter()
    keys = {turn.digest: turn.key for turn in material.turns}
    for some in chunked(claims, CLAIMS_AT_ONCE):
        counts += _write(
            material.agent, some, [keys[claim.turn] for claim in some if claim.turn in keys], author
        )
    return counts


def note_progress(material: SessionTurns, batches: Mapping[Batch, list[SentSpan]]) -> None:
    """Tell the session how many of its turns have had a usable reply, or need none."""
    answered = [spans for batch, spans in batches.items() if batch.outcome and batch.outcome not in FAILURES]
    read = map_reduce(flatten(answered), lambda span: span.turn, lambda span: range(span.start, span.end))
    done = sum(not any(split_turn(turn, sent=read.get(turn.digest, ()))) for turn in material.turns)
    if answered or done == len(material.turns):
        storage.note_distilled(material.agent, material.session, done + material.withdrawn)


def _write(agent: str, claims: list[Claim], turn_keys: list[str], author: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    with storage.writing_to(agent):
        stored = find_stored_turns(agent, turn_keys).values()
        turns = {as_turn(record).digest: record for record in stored if not record.is_withdrawn}
        for claim in claims:
            if claim.text == ERASED or (turn := turns.get(claim.turn)) is None:
                continue
            known = storage.find_claim(agent, claim.key, turn.project, turn)
            if known is None:
                draft = _draft(claim, turn, author)
                check_quote(draft, turn.text)
                storage.append([draft])
                counts["new"] += 1
            elif _is_further_evidence(turn, known):
                place = {
                    "start": claim.start,
                    "end": claim.start + len(claim.quote),
                    "model": claim.batch.model,
                }
                counts["evidence"] += known.evidence.get_or_create(turn=turn, defaults=place)[1]
    return counts


def _is_further_evidence(turn: Record, known: Record) -> bool:
    # An assistant that repeats a record word for word, after it was stored, has most likely just read it.
    is_echo = (
        turn.data["role"] == "assistant"
        and known.recorded_at < turn.at
        and plain_claim(known.text) in plain_claim(turn.text)
    )
    return not (is_echo or known.is_erased or known.data.get("source") == turn.ident)


def _draft(claim: Claim, turn: Record, author: str) -> Draft:
    marks = [f"session:{turn.session}", f"distilled:{claim.batch.model}"]
    data = {
        "associations": [*claim.data["associations"], *marks],
        "quote": claim.quote,
        "source": turn.ident,
        "position": claim.start,
        "speaker": turn.data["role"],
    }
    return Draft(
        agent=turn.agent,
        ident=storage.find_free_id(turn.agent, f"distilled-{claim.key}"),
        store=Store(claim.kind),
        origin=Origin.DISTILLED,
        at=turn.at,
        text=claim.text,
        author=author,
        data=data | ({"alternatives": claim.data["alternatives"]} if claim.kind == Store.DECISION else {}),
        confidence=CONFIDENCE,
        session=turn.session,
    )
