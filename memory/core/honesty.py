"""Interpretation never passes as fact: the checks that every record passes on its way in."""

import hashlib
import re
import unicodedata
from collections.abc import Callable

from alembic_client.errors import Invalid
from memory.core.quoting import ClaimQuote, quotes_of
from memory.core.records import INTERPRETATIONS, Draft, Origin, Store

CONFIDENCE_CEILING = 0.5
CONFIDENCE = 0.4
_COLONS = dict.fromkeys(map(ord, "\u02d0\u02f8\u0589\u05c3\u0903\u205a\u2236\ua4fd\ua789"), ":")
_MARK = re.compile(r"distilled:\S+")


def imitates_mark(tag: str, word: str = "distilled") -> bool:
    """Whether a tag reads as `word:...`, in any case, spacing or Unicode disguise."""
    plain = unicodedata.normalize("NFKD", tag.translate(_COLONS)).casefold()
    head, colon, _ = plain.partition(":")
    letters = [c for c in head if c.isalnum() and unicodedata.name(c, "").split()[-1:] != ["FILLER"]]
    if not colon or len(letters) != len(word):
        return False
    # Any letter from beyond ASCII may be a lookalike, as long as some of the word is plain.
    same = [ours == theirs for ours, theirs in zip(word, letters, strict=True) if theirs.isascii()]
    return bool(same) and all(same)


def plain_claim(text: str) -> str:
    """A claim without the differences that don't make it another: case, spacing and sentence punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(re.sub(r"[\"'`\u2018-\u201f\u3002]|[.,;:!]+(?!\w)", "", folded).split())


def claim_key(text: str) -> str:
    return hashlib.sha256(plain_claim(text).encode()).hexdigest()[:16]


def check_honesty(draft: Draft) -> None:
    tags = draft.data.get("associations", ())
    if draft.origin != Origin.DISTILLED:
        if any(map(imitates_mark, tags)):
            raise Invalid("A 'distilled:' tag marks a distilled record, and no other.", field="associations")
        is_reviewers = draft.origin == Origin.WRITTEN and (
            "supersedes" in draft.data or "reworded" in draft.data
        )
        if draft.data.keys() & {"backing", "adr_status"} or (
            draft.data.keys() & {"source", "quote", "quotes"} and not is_reviewers
        ):
            raise Invalid(
                "Only a distilled record, or a reviewer's wording of one, has a quote and a source, "
                f"and this one says it is {draft.origin}."
            )
    if draft.origin in INTERPRETATIONS:
        _check_interpretation(draft)
    if draft.origin == Origin.IMPORTED and draft.store != Store.TRANSCRIPT:
        raise Invalid("Only a transcript record can be imported from a session.")
    if draft.origin == Origin.OBSERVED and draft.store != Store.EPISODIC:
        raise Invalid("Only an episodic record can be observed.")


def _check_interpretation(draft: Draft) -> None:
    if draft.store == Store.TRANSCRIPT:
        raise Invalid(f"A transcript record can't be {draft.origin}.")
    if draft.confidence is None or draft.confidence > CONFIDENCE_CEILING:
        raise Invalid(f"A {draft.origin} record needs a confidence of at most {CONFIDENCE_CEILING}.")
    if draft.origin == Origin.DISTILLED:
        if not any(map(_MARK.fullmatch, draft.data.get("associations", ()))):
            raise Invalid("A distilled record needs its mark: the association 'distilled:<model>'.")
        if not (draft.data.get("quote") and draft.data.get("source")):
            raise Invalid("A distilled record needs its quote, and the id of the quoted turn as its source.")


def check_quotes(draft: Draft, find_text: Callable[[ClaimQuote], str | None]) -> None:
    """`find_text` gives the text of the turn or the action that a quote names, if there is one."""
    quotes = quotes_of(draft.data)
    if not quotes or (draft.data["quote"], draft.data["source"]) != (quotes[0]["quote"], quotes[0]["source"]):
        raise Invalid("This record's quote and source are not those of the first of its quotes.")
    for quote in quotes:
        if (text := find_text(quote)) is None:
            raise Invalid(
                "The turn that this distilled record quotes is neither stored nor in transcript.jsonl."
            )
        if quote["quote"] not in text:
            raise Invalid("This distilled record's quote is not in the turn that it names.")
