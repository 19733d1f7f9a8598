"""Putting kept claims into memory. The code, never the model, sets origin, status, confidence and marks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from more_itertools import chunked

from alembic_client.names import ERASED
from distillation.batches import recover
from distillation.core.check import FAILURES
from distillation.core.spans import split_turn
from distillation.models import Batch, Claim, SentSpan
from distillation.plan import find_batches, ranges_of
from distillation.turns import SessionTurns, as_turn, find_stored_turns
from foundation.accounts.actors import Actor
from memory import storage
from memory.access import memory_lock
from memory.actions import read_actions
from memory.core.cues import confine_cues
from memory.core.honesty import CONFIDENCE, plain_claim
from memory.core.quoting import STORED_BACKINGS, ClaimQuote, as_fields
from memory.core.records import DETAIL_KEYS, Draft, Origin, Store
from memory.models import Record
from memory.provenance import citations

CLAIMS_AT_ONCE = 50


@dataclass(frozen=True)
class Collected:
    batches: list[Batch]
    claims: list[Claim]
    written: Counter[str]


def collect(transcript: SessionTurns, model: str | None, actor: Actor, *, write: bool = True) -> Collected:
    """Put the claims of a session's replies into review.

    It is safe to repeat. With no model, every model's replies count.
    """
    found = find_batches(model, transcript.turns, transcript.space)
    for batch, spans in found.items():
        if not batch.outcome:
            recover(batch, spans, transcript)
    claims = list(
        Claim.objects.visible_to(actor).filter(batch__in=list(found)).select_related("batch").order_by("id")
    )
    if not write:
        return Collected(list(found), claims, Counter())
    written = write_claims(transcript, (one for one in claims if not one.reason), actor.name)
    note_progress(transcript, found)
    return Collected(list(found), claims, written)


def write_claims(transcript: SessionTurns, claims: Iterable[Claim], author: str) -> Counter[str]:
    """Store claims as pending records, and count those that were `new` or became more `evidence`.

    It is safe to repeat.
    """
    counts: Counter[str] = Counter()
    for some in chunked(claims, CLAIMS_AT_ONCE):
        with memory_lock():
            turns = find_quoted_turns(transcript, some)
            counts.update(
                filter(None, (_write(claim, turns, author) for claim in some if claim.text != ERASED))
            )
    return counts


def note_progress(transcript: SessionTurns, batches: Mapping[Batch, list[SentSpan]]) -> None:
    """Tell the session how many of its turns have had a usable reply, or need none."""
    read = ranges_of(
        spans for batch, spans in batches.items() if batch.outcome and batch.outcome not in FAILURES
    )
    done = sum(not any(split_turn(turn, sent=read.get(turn.digest, ()))) for turn in transcript.turns)
    if read or done == len(transcript.turns):
        storage.note_distilled(transcript.space, transcript.session, done + transcript.withdrawn)


def find_quoted_turns(transcript: SessionTurns, claims: Sequence[Claim]) -> dict[str, Record]:
    """Return the stored turns that these claims quote, by digest, except those that are withdrawn."""
    digests = {place["turn"] for claim in claims for place in claim.places}
    stored = find_stored_turns(
        transcript.space, [turn.key for turn in transcript.turns if turn.digest in digests]
    )
    return {as_turn(record).digest: record for record in stored.values() if not record.is_withdrawn}


def find_quotes(claim: Claim, turns: Mapping[str, Record]) -> list[ClaimQuote]:
    """Return the claim's quotes that are found in these turns and their actions."""
    quotes: list[ClaimQuote] = []
    for place in claim.places:
        if (turn := turns.get(place["turn"])) is None:
            continue
        quote = ClaimQuote(quote=place["quote"], source=turn.ident, speaker=turn.data["role"])
        if "action" not in place:
            if place["quote"] in turn.text:
                quotes.append(quote | {"position": place["position"]})
            continue
        actions = read_actions([turn.pk]).get(turn.pk, [])
        if place["action"] < len(actions) and place["quote"] in actions[place["action"]].text:
            quotes.append(quote | {"speaker": "assistant", "action": place["action"]})
    return quotes


def _write(claim: Claim, turns: Mapping[str, Record], author: str) -> str:
    quotes = find_quotes(claim, turns)
    if not quotes or len(quotes) < len(claim.places):
        return ""
    quoted = [turns[place["turn"]] for place in claim.places]
    first = quoted[0]
    known = storage.find_claim(first.space, claim.key, first.project, first)
    if known is None:
        storage.append([_draft(claim, quotes, quoted, author)])
        return "new"
    added = [
        citations.add_evidence(
            known, turn, quote["position"], quote["position"] + len(quote["quote"]), claim.batch.model
        )
        for quote, turn in zip(quotes, quoted, strict=True)
        if "position" in quote and not known.is_erased and not _is_echo(turn, known)
    ]
    return "evidence" if any(added) else ""


def _is_echo(turn: Record, known: Record) -> bool:
    """Tell whether the assistant repeats a stored record word for word, and so has most likely just read it."""
    return (
        turn.data["role"] in ("assistant", "bot")
        and known.recorded_at < turn.at
        and plain_claim(known.text) in plain_claim(turn.text)
    )


def _draft(claim: Claim, quotes: list[ClaimQuote], turns: list[Record], author: str) -> Draft:
    marks = [f"session:{turns[0].session}", f"distilled:{claim.batch.model}"]
    data: dict[str, Any] = {"associations": [*claim.data["associations"], *marks], **as_fields(quotes)}
    data |= {key: claim.data[key] for key in (*DETAIL_KEYS, "cautions") if claim.data.get(key)}
    if claim.kind == Store.DECISION:
        data.setdefault("alternatives", [])
    if claim.data.get("backing") in STORED_BACKINGS:
        data["backing"] = claim.data["backing"]
    if "document" in turns[0].data:
        data["document"] = turns[0].data["document"]
    if claim.batch.submitter:
        data["submitted_by"] = claim.batch.submitter
    return Draft(
        space=turns[0].space,
        ident=storage.find_free_id(turns[0].space, f"distilled-{claim.key}"),
        store=Store(claim.kind),
        origin=Origin.DISTILLED,
        at=max(turn.at for turn in turns),
        text=claim.text,
        author=author,
        data=data,
        confidence=CONFIDENCE,
        session=turns[0].session,
        when=confine_cues(claim.data.get("when") or {}, turns[0].data.get("globs", ())),
    )
