"""Whether a person's turn agrees to the one before it. Where that is in doubt, it doesn't."""

import re

from alembic_client.terms import content_terms

_DOUBT = re.compile(
    r"\b(?:no(?! (?:problem|objection|worries))|nope|nah|(?<!why )not|never|cannot|dont|but|however|instead|rather|wait"
    r"|stop|hold on|maybe|wrong|bad|terrible|awful|worse|too \w+|disagree|back|let me think"
    r"|n[ãa]o|mas|nein|non|aber|pero)\b"
    r"|n['\u2019]t\b(?! forget)|不|いいえ",
    re.IGNORECASE,
)
_ASSENT = re.compile(
    r"\W*(?:(?:oh|ah|well|so|right|then|and|thanks|thank you|please|i think)\b\W*)*"
    r"(?:y|yes|yeah|yep|yup|sure|agreed?|i agree|approved?|correct|exactly|lgtm|works for me"
    r"|(?:ok|okay|alright|fine|perfect|great|good(?: idea| plan| call)?)(?=\s*(?:[^\w\s]|$|let|go|do|then|please))"
    r"|(?:that |this |it )?(?:sounds|looks|seems) (?:good|great|fine|right)|(?:that )?makes sense|that works"
    r"|that['\u2019]?s (?:right|fine|good|it)|proceed|ship it|go (?:ahead|for it|on)"
    r"|(?:let['\u2019]?s )?(?:do|go with|use) (?:it|that|this|so|both|your \w+|option \w|the (?:first|second|third))"
    r"|(?:option|approach) \w|the (?:first|second|third|former|latter)|[1-9a-d](?=\W*$)"
    r"|sim|pode|claro|concordo|certo|isso|s[ií]|vale|ja|oui|d['\u2019]accord|да)\b|\W*(?:好|可以|同意|はい|👍|\+1)",
    re.IGNORECASE,
)
_FILLER = content_terms("let's go use take pick choose please ok okay fine one recommended prefer like want")
_MAX_PICK = 12


def _opening(text: str) -> str:
    return " ".join(re.split(r"(?<=[.!?])\s|\n", text[:300])[:2])


def has_doubt(text: str) -> bool:
    return bool(_DOUBT.search(_opening(text)))


def is_assent(text: str) -> bool:
    is_question = re.match(r"[^.!\n]*\?", text[:300])
    return bool(_ASSENT.match(text[:300])) and not is_question and not has_doubt(text)


def is_pick(text: str, proposal: str) -> bool:
    """Tell whether a turn names one of the proposal's options, and says nothing else."""
    if len(text.split(maxsplit=_MAX_PICK)) > _MAX_PICK or "?" in text or has_doubt(text):
        return False
    named = content_terms(text) - _FILLER
    return bool(named) and named <= content_terms(proposal)


def is_answer(key: str) -> bool:
    """Tell whether a turn answers a question that the assistant put with its tool for asking."""
    return ":answer:" in key


def is_approved_plan(key: str) -> bool:
    return key.endswith(":plan")
