"""What an assistant says between its tool calls, to announce the next one."""

import re

_ANNOUNCEMENT = re.compile(
    r"(?:(?:now|next|first|then|finally|also|ok|okay|so|and|good|great|perfect)\b\W*)*"
    r"(?:let me|let['\u2019]s|i['\u2019]ll|i will|i need to|i['\u2019]m going to|i should|vou)\b",
    re.IGNORECASE,
)
_EXCLAMATION = re.compile(r"(?:\S+ ){0,2}\S+!|(?:good|great|perfect|i see|right|ok|okay)\.", re.IGNORECASE)
_REASONING = re.compile(r"\b(?:because|since|instead|rather than|so that|porque)\b", re.IGNORECASE)


def is_narration(text: str) -> bool:
    """Return whether each sentence of the text only says what comes next, or is an exclamation."""
    if len(text) > 250 or _REASONING.search(text):
        return False
    sentences = re.split(r"(?<=[.!])\s+|\n+", text.strip())
    announces = [bool(_ANNOUNCEMENT.match(one) or (one.endswith(":") and len(one) < 80)) for one in sentences]
    return any(announces) and all(
        is_next or _EXCLAMATION.fullmatch(one) for one, is_next in zip(sentences, announces, strict=True)
    )
