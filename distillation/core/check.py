"""The check between a model's reply and memory. Nothing that the model says is taken on trust."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from alembic_client.errors import AlembicError
from alembic_client.files.jsonl import parse_json
from alembic_client.histories.calls import REFUSED
from alembic_client.histories.history import as_list, as_object, as_text
from alembic_client.masking import mask, mask_after
from alembic_client.text import clean, printable, shorten
from distillation.core.evidence import Found, find_backing, find_nearest, find_quote, list_readings
from distillation.core.quotes import is_too_short
from distillation.core.spans import Span
from distillation.core.specifics import find_products, find_unsupported
from foundation.gateway.messages import Stop
from memory.core.cues import salvage_cues
from memory.core.honesty import imitates_mark
from memory.core.quoting import MAX_QUOTES, Backing, find_cautions

MAX_RECORDS = 100
MAX_CLAIM, MAX_QUOTE, MAX_TAGS, MAX_TAG = 1000, 5000, 8, 60
MAX_ITEMS = 20
_DETAILS = {"semantic": (), "decision": ("rationale", "alternatives"), "procedural": ("steps",)}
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
    """The first. It is the source's own text if the claim is kept, else the model's."""
    details: dict[str, Any] = field(default_factory=dict)
    """Its record's other fields."""
    found: list[Found] = field(default_factory=list)
    """For a dropped claim, the quotes that were found, and the passages nearest to the others."""
    reason: str = ""
    detail: str = ""

    @property
    def source(self) -> Found | None:
        return self.found[0] if self.found and not self.reason else None


def read_reply(reply: str, stop_reason: str) -> tuple[ReplyOutcome, list[dict[str, Any]]]:
    """Return what came of a request, and the objects under its reply's `records`."""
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
    return ReplyOutcome.ANSWERED if records else ReplyOutcome.NOTHING, list(map(as_object, records))


def judge_reply(
    reply: str, stop_reason: str, spans: Sequence[Span], project: str = ""
) -> tuple[ReplyOutcome, list[CheckedClaim]]:
    outcome, records = read_reply(reply, stop_reason)
    claims = (_judge(record, spans, project) for record in records)
    return outcome, [
        one for one in claims if one.reason or not all(quote.span.is_context for quote in one.found)
    ]


def _judge(given: dict[str, Any], spans: Sequence[Span], project: str) -> CheckedClaim:
    kind, text = (clean(as_text(given.get(key))).strip() for key in ("kind", "text"))
    quotes = _strings(given.get("quotes")) or _strings(given.get("quote"))
    details: dict[str, Any] = {key: _strings(given.get(key)) for key in _DETAILS.get(kind.lower(), ())}
    words = [text, *(one for some in details.values() for one in some)]
    claim = CheckedClaim(kind.lower(), text, quotes[0] if quotes else "")
    if claim.kind not in _DETAILS:
        return _dropped(claim, DropReason.MALFORMED, "Its kind is not semantic, decision or procedural.")
    if not re.search(r"\w", text) or max(map(len, words)) > MAX_CLAIM or len(words) > MAX_ITEMS + 1:
        return _dropped(claim, DropReason.MALFORMED, "Its text is missing, or a field is too long.")
    if len(quotes) > MAX_QUOTES or any(len(quote) > MAX_QUOTE for quote in quotes):
        return _dropped(
            claim, DropReason.MALFORMED, f"It has more than {MAX_QUOTES} quotes, or one is too long."
        )
    if rationale := " ".join(details.pop("rationale", ())):
        details["rationale"] = rationale
    claim = replace(claim, details=details)
    places = [find_quote(quote, spans) for quote in quotes]
    is_slight = is_too_short(" ".join(quotes))
    if is_slight or not all(places):
        pairs = zip(quotes, places, strict=True)
        near = [found[0] if found else find_nearest(quote, spans) for quote, found in pairs] or [
            find_nearest(text, spans)
        ]
        claim = replace(claim, found=[one for one in near if one])
        if is_slight:
            return _dropped(claim, DropReason.SHORT_QUOTE)
        return _dropped(replace(claim, quote=quotes[places.index([])]), DropReason.ABSENT_QUOTE)
    missing, names = "", " ".join(find_products(" ".join(words), (span.text for span in spans)))
    for found in list_readings(quotes, places, spans):
        sources = "\n".join(dict.fromkeys([project, names, *(one.whole for one in found)]))
        if not (lacking := find_unsupported("\n".join(words), sources)):
            details["associations"] = [
                tag
                for tag in _strings(given.get("associations"))
                if len(tag) <= MAX_TAG and _is_plain_tag(tag, sources)
            ][:MAX_TAGS]
            if cues := salvage_cues(given.get("when"), [one.whole for one in found]):
                details["when"] = cues
            return _kept(
                replace(claim, quote=found[0].text, details=details, found=found),
                words,
                given.get("pasted") is True,
            )
        missing = missing or lacking
    return _dropped(replace(claim, found=[some[0] for some in places]), DropReason.UNSUPPORTED, missing)


def _kept(claim: CheckedClaim, words: list[str], is_called_pasted: bool) -> CheckedClaim:
    # Imported turns are masked, but one that a person wrote is stored as it was written.
    context = [one.whole for one in claim.found]
    said = [*words, *(one.text for one in claim.found), *claim.details["associations"]]
    if any(mask_after(one, context) != one for one in said):
        text, quote = mask_after(claim.text, context), mask_after(claim.quote, context)
        return _dropped(CheckedClaim(claim.kind, text, quote), DropReason.SECRET)
    # An error's "not found" denies nothing.
    cautions = find_cautions("\n".join(words), (one.sentences for one in claim.found if one.action is None))
    backing = find_backing(claim.found, is_called_pasted)
    if backing == Backing.AGREED and "hypothetical" in cautions:  # A plan stops being a guess once approved.
        cautions.remove("hypothetical")
    if any(one.action is not None and one.whole.endswith(REFUSED) for one in claim.found):
        cautions.append("refused")
    return replace(claim, details=claim.details | {"backing": backing, "cautions": cautions})


def _dropped(claim: CheckedClaim, reason: DropReason, detail: str = "") -> CheckedClaim:
    text, quote, detail = (
        mask(part[: MAX_QUOTE * 2])[0][:MAX_QUOTE] for part in (claim.text, claim.quote, detail)
    )
    others = [one for value in claim.details.values() for one in _strings(value)][:MAX_ITEMS]
    details = {"others": [mask(one[: MAX_CLAIM * 2])[0][:MAX_CLAIM] for one in others]}
    found = [one for one in claim.found if mask_after(one.text, [one.whole]) == one.text]
    return CheckedClaim(shorten(printable(claim.kind), 10), text, quote, details, found, reason, detail)


def _strings(value: object) -> list[str]:
    """Return the strings in a value that is a list of them, or one alone."""
    texts = (clean(as_text(item)).strip() for item in as_list(value)[:100] or [value])
    return list(dict.fromkeys(filter(None, texts)))


def _is_plain_tag(tag: str, turn: str) -> bool:
    """Tell whether a model may set a tag.

    Those with a colon, or anything that could pass for one, are the code's alone.
    """
    is_reserved = any(
        imitates_mark(tag, word) for word in ("distilled", "session", "origin", "status", "confidence")
    )
    return bool(_TAG.fullmatch(tag)) and not is_reserved and find_unsupported(tag, turn) is None
