"""The check between a model's reply and memory. Nothing that the model says is taken on trust."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from distillation.core.quotes import is_too_short, locate
from distillation.core.requests import Span
from distillation.core.specifics import find_unsupported
from foundation.core.errors import AlembicError
from foundation.core.text import clean, printable, shorten
from foundation.files.jsonl import parse_json
from foundation.gateway.messages import Stop
from foundation.masking import mask, mask_after
from memory.core.honesty import imitates_mark
from sessions.core.history import as_list, as_object, as_text

MAX_RECORDS = 100
MAX_CLAIM, MAX_QUOTE, MAX_TAGS, MAX_TAG = 1000, 5000, 8, 60
_FENCED = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"\w[\w ./+#-]*")


class ReplyOutcome(StrEnum):
    ANSWERED = "answered"
    NOTHING = "nothing"
    EMPTY = "empty"
    MALFORMED = "malformed"
    REFUSED = "refused"
    CUT_OFF = "cut_off"
    LOST = "lost"
    ERASED = "erased"


FAILURES: dict[str, str] = {
    ReplyOutcome.EMPTY: "The model's reply was empty.",
    ReplyOutcome.MALFORMED: "The model's reply was malformed: not the JSON that was asked for.",
    ReplyOutcome.REFUSED: "The model refused.",
    ReplyOutcome.CUT_OFF: "The model's reply was cut off.",
    ReplyOutcome.LOST: "The call was billed, but its reply was lost.",
    ReplyOutcome.ERASED: "A turn was erased while the model read it, so the reply was discarded.",
}


class DropReason(StrEnum):
    MALFORMED = "malformed"
    SHORT_QUOTE = "quote too short"
    ABSENT_QUOTE = "quote not found"
    UNSUPPORTED = "not in the quoted turn"
    SECRET = "holds a secret"


@dataclass(frozen=True)
class CheckedClaim:
    kind: str
    text: str
    quote: str
    """The source's own text if the claim is kept, else the model's."""
    associations: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    source: Span | None = None
    reason: str = ""
    detail: str = ""


def judge_reply(
    reply: str, stop_reason: str, spans: Sequence[Span]
) -> tuple[ReplyOutcome, list[CheckedClaim]]:
    if stop_reason == Stop.REFUSED:
        return ReplyOutcome.REFUSED, []
    if stop_reason not in (Stop.FINISHED, Stop.SEQUENCE):
        return (
            ReplyOutcome.MALFORMED if stop_reason == Stop.BROKE_SCHEMA else ReplyOutcome.CUT_OFF,
            [],
        )
    if not (reply := reply.strip()):
        return ReplyOutcome.EMPTY, []
    fenced = _FENCED.fullmatch(reply)
    try:
        records = as_object(parse_json(fenced[1] if fenced else reply)).get("records")
    except AlembicError:
        records = None
    if not isinstance(records, list) or len(records) > MAX_RECORDS:
        return ReplyOutcome.MALFORMED, []
    return ReplyOutcome.ANSWERED if records else ReplyOutcome.NOTHING, [
        _judge(record, spans) for record in records
    ]


def _judge(record: object, spans: Sequence[Span]) -> CheckedClaim:
    given = as_object(record)
    kind, text, quote = (clean(as_text(given.get(key))).strip() for key in ("kind", "text", "quote"))
    claim = CheckedClaim(kind.lower(), text, quote)
    if claim.kind not in ("semantic", "decision"):
        return _dropped(claim, DropReason.MALFORMED, "Its kind is neither semantic nor decision.")
    if not re.search(r"\w", text) or len(text) > MAX_CLAIM or len(quote) > MAX_QUOTE:
        return _dropped(claim, DropReason.MALFORMED, "Its text is missing, or its text or quote is too long.")
    if is_too_short(quote):
        return _dropped(claim, DropReason.SHORT_QUOTE)
    alternatives = _strings(given.get("alternatives"), MAX_CLAIM) if claim.kind == "decision" else []
    missing = None
    # What a person said is better evidence than an assistant's repetition of it.
    for span in sorted(spans, key=lambda span: span.turn.role != "user"):
        if place := locate(quote, span.text):
            if missing := find_unsupported("\n".join([text, *alternatives]), span.turn.text):
                continue
            source = Span(span.turn, span.start + place[0], span.start + place[1])
            tags = [
                tag
                for tag in _strings(given.get("associations"), MAX_TAG)
                if _is_plain_tag(tag, span.turn.text)
            ]
            # Imported turns are masked, but one that a person wrote is stored as it was written.
            said, context = "\n".join([text, source.text, *alternatives, *tags]), [span.turn.text]
            if mask_after(said, context) != said:
                return _dropped(
                    CheckedClaim(claim.kind, mask_after(text, context), mask_after(quote, context)),
                    DropReason.SECRET,
                )
            return replace(
                claim, quote=source.text, associations=tags, alternatives=alternatives, source=source
            )
    return (
        _dropped(claim, DropReason.UNSUPPORTED, missing)
        if missing
        else _dropped(claim, DropReason.ABSENT_QUOTE)
    )


def _dropped(claim: CheckedClaim, reason: DropReason, detail: str = "") -> CheckedClaim:
    text, quote, detail = (
        mask(part[: MAX_QUOTE * 2])[0][:MAX_QUOTE] for part in (claim.text, claim.quote, detail)
    )
    return CheckedClaim(shorten(printable(claim.kind), 10), text, quote, reason=reason, detail=detail)


def _strings(value: object, limit: int) -> list[str]:
    texts = (clean(as_text(item)).strip() for item in as_list(value)[:100])
    return list(dict.fromkeys(text for text in texts if 0 < len(text) <= limit))[:MAX_TAGS]


def _is_plain_tag(tag: str, turn: str) -> bool:
    """Tags with a colon, or anything that could pass for one, are the code's alone."""
    is_reserved = any(
        imitates_mark(tag, word) for word in ("distilled", "session", "origin", "status", "confidence")
    )
    return bool(_TAG.fullmatch(tag)) and not is_reserved and find_unsupported(tag, turn) is None
