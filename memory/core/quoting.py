"""What a record's quotes are, and who stands behind it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NotRequired, cast

from typing_extensions import TypedDict

from alembic_client.documents.kinds import Speaker
from alembic_client.terms import content_terms

MAX_QUOTES = 5
QUOTE_KEYS = ("quote", "source", "position", "speaker", "quotes", "document")


class ClaimQuote(TypedDict):
    quote: str
    source: str
    """The id of its turn."""
    speaker: NotRequired[Speaker]
    position: NotRequired[int]
    action: NotRequired[int]
    """It is in that turn's action of this number, and not in the turn's text."""


class Backing(StrEnum):
    """Who stands behind a claim. Strongest first."""

    SAID = "said"
    AGREED = "agreed"
    BOTH = "both"
    DOCUMENT = "document"
    PASTED = "pasted"
    BOT = "bot"
    ASSISTANT = "assistant"


# Quotes prove only whose messages hold the words.
_PROVEN = {
    Backing.SAID: "quotes a person's message",
    Backing.AGREED: "a person agreed to it",
    Backing.BOTH: "quotes a person and the assistant",
    Backing.DOCUMENT: "a document says it",
    Backing.PASTED: "quotes text that a person may have pasted",
    Backing.BOT: "a bot or an agent wrote it",
    Backing.ASSISTANT: "quotes only the assistant",
}
CORRECTIONS = {
    Backing.SAID: "a person said it",
    Backing.AGREED: "a person agreed to it",
    Backing.PASTED: "a person only pasted it",
    Backing.ASSISTANT: "only the assistant said it",
}
"""What a reviewer may say instead."""
STORED_BACKINGS = (Backing.AGREED, Backing.PASTED)
"""These go by the quoted turns, so a record keeps them. The others follow from its quotes' speakers."""
SPEAKERS = {"user": "Person", "assistant": "Assistant", "document": "Document", "bot": "Bot or agent"}
CAUTIONS = {
    "negated": "What was said has a negation that the claim lacks.",
    "hypothetical": "What was said is a condition, a guess or a question, and the claim is not.",
    "refused": "It quotes an action that the person refused.",
}
_POLITE = re.compile(r"\b(?:can|could|would) you\b([^?]{0,300})\??", re.IGNORECASE)
"""A request in the form of a question."""
_SIGNS = {
    "negated": (
        r"\b(?:not|no|never|none|nor|cannot|dont|avoid|stop \w+ing|n[ãa]o|nunca|nem|nicht|jamais)\b|n['\u2019]t\b",
        r"\b(?:without|instead|rather than|avoid\w*|reject\w*|lack\w*|fail\w*|unsupported|disabled?|forbid\w*"
        r"|only|over|stop\w*|drop\w*|remov\w*|ruled out|against|sem|em vez)\b",
    ),
    "hypothetical": (
        r"\b(?:if|maybe|perhaps|might|could|would|suppose|supposing|imagine|hypothetically|probably|possibly"
        r"|consider(?:ing)?|wonder(?:ing)?|talvez|poder[ií]a(?:mos)?)\b|\?(?!\w)",
        r"\b(?:when\w*|unless|may|can|in case|otherwise|propos\w+|suggest\w+|quando|caso)\b",
    ),
}


def quotes_of(data: Mapping[str, Any]) -> list[ClaimQuote]:
    """Return the quotes in a record's data.

    A record with one quote from a turn's text keeps only `quote` and the keys beside it.
    """
    if "quotes" in data:
        return list(data["quotes"])
    if "quote" not in data or "source" not in data:
        return []
    return [
        cast(
            ClaimQuote, {key: data[key] for key in ("quote", "source", "speaker", "position") if key in data}
        )
    ]


def as_fields(quotes: Sequence[ClaimQuote]) -> dict[str, Any]:
    """What a record keeps of its quotes."""
    if not quotes:
        return {}
    first = {key: value for key, value in quotes[0].items() if key != "action"}
    return first | ({"quotes": list(quotes)} if len(quotes) > 1 or "action" in quotes[0] else {})


def backing_of(data: Mapping[str, Any]) -> Backing | None:
    """Return what a claim's quotes show of who backs it, or None for a person's own words or where none is known."""
    speakers = {quote.get("speaker") for quote in quotes_of(data)} - {None}
    if not speakers or "supersedes" in data or "reworded" in data:
        return None
    if data.get("backing") in STORED_BACKINGS:
        return Backing(data["backing"])
    if speakers & {"bot", "document"}:
        return Backing.BOT if "bot" in speakers else Backing.DOCUMENT
    if "user" not in speakers:
        return Backing.ASSISTANT
    return Backing.BOTH if "assistant" in speakers else Backing.SAID


def describe_backing(data: Mapping[str, Any], correction: str | None) -> str:
    """Say who stands behind a claim: as its reviewer said, or else as far as its quotes show."""
    if not (backing := backing_of(data)):
        return ""
    return f"its reviewer says that {CORRECTIONS[Backing(correction)]}" if correction else _PROVEN[backing]


def name_speaker(quote: ClaimQuote) -> str:
    return "An action" if "action" in quote else SPEAKERS.get(quote.get("speaker", ""), "Assistant")


def describe_role(role: str) -> str:
    """Say where a turn's words come from."""
    return {"document": "written in a document", "bot": "written by a bot or an agent"}.get(
        role, f"said by the {role}"
    )


def has_negation(text: str) -> bool:
    return bool(re.search(_SIGNS["negated"][0], text, re.IGNORECASE))


def find_cautions(claim: str, sentences: Iterable[str]) -> list[str]:
    """The ways in which the quoted sentence that carries a claim hedges or denies, and the claim doesn't."""
    said, terms, found = [_POLITE.sub(r"\1", one) for one in sentences], content_terms(claim), []
    parts = (part for one in said for part in re.split(r"(?<=[.!?])\s+|\n", one))
    carrying = [part for part in parts if 2 * len(terms & content_terms(part)) >= len(terms)]
    for name, (sign, other_words) in _SIGNS.items():
        has_sign = re.compile(sign, re.IGNORECASE).search
        # A question is no cause for doubt beside its answer.
        is_there = any(map(has_sign, carrying)) and (name == "negated" or all(map(has_sign, said)))
        if is_there and not re.search(f"{sign}|{other_words}", claim, re.IGNORECASE):
            found.append(name)
    return found
