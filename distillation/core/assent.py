"""Whether a person's turn agrees to the one before it. Where that is in doubt, it doesn't."""

import re

_LEAD = r"\W*(?:(?:oh|ah|hm+|well|so|right|then|and|thanks|thank you)\b\W*)*"
_REFUSAL = re.compile(
    _LEAD + r"(?:(?:ok(?:ay)?|yes|yeah|sure|actually|please|but)\b\W*)*"
    r"(?:no\b(?! (?:problem|objection|worries))|nope|nah|not\b|never|do not|don['\u2019]?t|wait|stop|hold on|maybe"
    r"|(?:let['\u2019]?s|let us|rather) not|i(?:['\u2019]m| am) not|i (?:do not|don['\u2019]?t|disagree)|n[ãa]o\b|nein"
    r"|non\b|let me think|不|いいえ)",
    re.IGNORECASE,
)
_ASSENT = re.compile(
    _LEAD + r"(?:(?:please|i think|i guess)\W+)?"
    r"(?:y|yes|yeah|yep|yup|ok|okay|sure|fine|agreed?|i agree|approved?|correct|exactly|perfect|great|good|lgtm|alright"
    r"|(?:that |this |it )?(?:sounds|looks|seems) (?:good|great|fine|right)|(?:that )?makes sense|that works"
    r"|that['\u2019]?s (?:right|fine|good|it)|works for me|go|proceed|ship it|do (?:it|that|so|both)"
    r"|let['\u2019]?s (?:do|go|use)"
    r"|(?:option|approach) \w|the (?:first|second|third|former|latter)|[1-9a-d](?=\W*$)"
    r"|sim|pode|claro|concordo|certo|isso|vamos|s[ií]|vale|ja|oui|d['\u2019]accord|да)\b|\W*(?:好|可以|同意|はい|👍|\+1)",
    re.IGNORECASE,
)


def is_assent(key: str, text: str) -> bool:
    """An answer to the assistant's own question counts, unless it refuses."""
    opening = re.split(r"(?<=[.!?])\s|\n", text[:300])[0]
    if _REFUSAL.match(opening):
        return False
    return ":answer:" in key or (bool(_ASSENT.match(opening)) and not opening.endswith("?"))


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.match(text[:300]))


def is_approved_plan(key: str) -> bool:
    return key.endswith(":plan")
