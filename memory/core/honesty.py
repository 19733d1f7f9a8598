"""Interpretation never passes as fact: the checks that every record passes on its way in."""

import re
import unicodedata

from foundation.core.errors import Invalid
from memory.core.records import INTERPRETATIONS, Draft, Origin, Store

CONFIDENCE_CEILING = 0.5
# Cyrillic and Greek letters that look like those of "distilled".
_LOOKALIKES = str.maketrans("\u0501\u0456\u03b9\u0131\u0455\u0442\u03c4\u04cf\u0435\u03b5", "diiisttlee")
_MARK = re.compile(r"distilled:\S+")


def imitates_mark(tag: str) -> bool:
    """Whether a tag reads as `distilled:...`, in any case, spacing or Unicode disguise."""
    plain = unicodedata.normalize("NFKD", tag).casefold().translate(_LOOKALIKES)
    return "".join(c for c in plain if c == ":" or (c.isalnum() and c.isascii())).startswith("distilled:")


def check_honesty(draft: Draft) -> None:
    tags = draft.data.get("associations", ())
    if draft.origin != Origin.DISTILLED:
        if any(map(imitates_mark, tags)):
            raise Invalid("A 'distilled:' tag marks a distilled record, and no other.", field="associations")
        if "source" in draft.data or "quote" in draft.data:
            raise Invalid(
                f"Only a distilled record has a quote and a source, and this one says it is {draft.origin}."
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


def check_quote(draft: Draft, source_text: str | None) -> None:
    """`source_text` is the text of the turn that a distilled record names, if there is such a turn."""
    if source_text is None:
        raise Invalid("The turn that this distilled record quotes is neither stored nor in transcript.jsonl.")
    if draft.data["quote"] not in source_text:
        raise Invalid("This distilled record's quote is not in the turn that it names.")
