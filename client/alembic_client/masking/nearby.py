"""Secrets in a sentence of any wording, or a table's row: a telling word, and near it one that can be little else.

`prose` knows the grammar of a few sentences and so can take a plain word for a password. Here shape decides.
"""

import re
from collections.abc import Callable, Iterator

from alembic_client.masking import values
from alembic_client.masking.names import OTHER_KEYS
from alembic_client.masking.rule import Found, Locate, MaskRule, Span, behind, compiled, where
from alembic_client.memo import by_word

_REACH = 110
_PASSWORDS = (
    "password|passphrase|passcode|passwd|pwd|pw|passwort|senha|credential|creds|login|log in|logs in|sign in|unlock"
    "|decrypt|authenticate|wifi|wi-fi"
)
_KEYS = (
    "token|key|secret|credential|creds|cookie|bearer|authenticate|auth|login|pat |session id|access code"
    "|recovery code|backup code|activation code|invite code|2fa|totp|mfa|license|licence"
)
# A word by itself, without the quotes and the punctuation around it. Only those with more than letters are read.
_WORD = (
    r"(?<![!-~])[\"'`(*]{0,3}+(?=[a-z]{0,60}+[^\sa-z][!-~]|[a-z]{20})"
    r"(?P<secret>[^\s\"'`()\[\]{}<>,;\\\0\x7f-\U0010ffff]{7,300}?)(?=[.,;:?)*\"'`]{0,4}+(?![!-~]))"
)
# To the sentence's end, or into the next line after a colon or a question.
_ONWARD = (
    rf"(?:(?![.!;] )[^\n]){{0,{_REACH}}}+\S{{0,300}}+(?:(?<=[:?])\s{{1,9}}(?:```\w{{0,9}}\n)?\S{{1,300}}+)?"
)
_ANSWER = r"(?: (?:it(?:'s| is)|here(?: it is| you go)|(?:here's |here is )?the new one(?: is)?|use|try):? \S{1,300}+)?"
_LEADS = (
    r"(?:\b(?:is|was|be|(?:set|reset|changed|updated|rotated|it|back) to|its|with|use|using|try|type|enter|now|still)"
    r"|'s|[:=|>/]| -) [\"'`*]{0,2}"
)
# Words that say that what follows is a name or a number, however random it looks.
_NAMES_IT = (
    r"\b(?:(?<!session )id|sid|named?|called|commit|sha\d*|hash|digest|checksum|fingerprint|etag|branch|tag"
    r"|version|build|pod|file|user(?:name)?|host|server|bucket|request|trace|job|run|revision|migration|test|model"
    r"|ticket|issue|nonce|serial|ssh-\w+|ssid|network|in|on|at|from|by|of|for|as|under"
    r"|into)(?: is| was)?[:=]? [\"'`*(]{0,2}"
)
_AFTER_ACCOUNT = r"`?(?P<secret>[^\s\"'`()\[\]{}<>,;\\]{7,100}?)(?=[.,;)\"'`]{0,3}+(?![!-~]))"
_ACCOUNTS = "admin|root|administrator|postgres|guest|demo"


def _words_near(noun: Found) -> Iterator[Found]:
    text, word = noun.string, compiled(_WORD)
    yield from word.finditer(text, *noun.span("part"))
    start = max(0, noun.start() - _REACH)
    for end in ("\n", ". "):
        start = max(start, text.rfind(end, start, noun.start()))
    yield from word.finditer(text, start, noun.start())


def _near(accepts: Callable[[Found], bool]) -> Locate:
    def locate(noun: Found) -> list[Span]:
        found = (word for word in _words_near(noun) if accepts(word))
        return [
            word.span("secret")
            for word in found
            if not compiled(rf"{_NAMES_IT}\Z").search(
                word.string, max(0, word.start() - 24), word.start("secret")
            )
            and not behind(
                noun, rf"\b(?:{OTHER_KEYS}|page|continuation|[rd]sa|eddsa|ecdsa|pgp) |gpg: [^\n]*", 40
            )
        ]

    return locate


@by_word
def _is_key(text: str) -> bool:
    """Return whether a text looks like a key.

    A key has mixed case and digits in a long run, which no name, commit or pod has, or is a serial number.
    """
    if (
        not values.is_random(text, 12)
        or values.is_code(text)
        or re.search(r":|=[^=]|^sha\d|^_?(?:[A-Z][a-z]{2,}){2,}[A-Z]*\Z", text)
    ):
        return False
    is_mixed = len(re.findall(r"[a-z][A-Z0-9]|[0-9][A-Za-z]", text)) >= len(text) / 6 and not text.islower()
    return is_mixed or bool(
        re.fullmatch(r"[a-z0-9]{24,39}|[a-f0-9]{48,}|[A-Z0-9]{16,}|[A-Z0-9]{4,6}(?:-[A-Z0-9]{4,6}){2,}", text)
    )


@by_word
def _is_strong(text: str) -> bool:
    """Return whether a text has a password's symbols, or is random."""
    if not values.looks_like_password(text) or re.search(r"[/:=|~]|^[@#$%&*]|@.*\.[a-z]|[a-z]#\d+\Z", text):
        return False
    has_symbol = re.search(r"\w[!@#$%^&*+]+\w|\d[!@#$%*]+\Z", text)
    is_one_case = text.islower() or text.isupper()
    return bool(has_symbol) or (values.is_random(text, 10) and not is_one_case)


@by_word
def _is_homemade(text: str) -> bool:
    """Return whether a text is a word or two and a number."""
    shape = (
        r"[A-Za-z][a-z]{3,}(?:[-_.]?[A-Za-z][a-z]{2,}){0,2}[-_.]?\d{2,4}"
        r"|[A-Z][a-z]{3,}(?:[-_.][A-Za-z]{3,})+[-_.]?\d"
    )
    return len(text) < 30 and bool(re.fullmatch(shape, text)) and values.looks_like_password(text)


def _is_password(word: Found) -> bool:
    text = word["secret"]
    if _is_strong(text):
        return True
    return _is_homemade(text) and bool(
        compiled(rf"{_LEADS}\Z").search(word.string, max(0, word.start() - 12), word.start("secret"))
    )


def _is_password_of_account(found: Found) -> bool:
    text = found["secret"]
    is_spaced = found["link"] != found["link"].strip()
    return _is_strong(text) or (is_spaced and _is_homemade(text))


def _is_password_of_any_account(found: Found) -> bool:
    user = behind(
        found,
        r"(?:\b(?:with|as|use|using|try|are|is)|:) `?(?-i:[a-z][a-z_.-]{1,30}\d?|\S{1,40}@[\w.-]{3,40})`?",
        90,
    )
    return bool(user) and (_is_strong(found["secret"]) or _is_homemade(found["secret"]))


def _nouns(nouns: str) -> str:
    words = "|".join(noun.strip() for noun in nouns.split("|"))
    return rf"(?<![\w./-])(?:{words})(?:s|ed)?(?=[\s:,?*|)']|[.!] |\.?\Z)(?=(?P<part>{_ONWARD}{_ANSWER}))"


RULES = (
    MaskRule("password", _PASSWORDS, _nouns(_PASSWORDS), _near(_is_password)),
    MaskRule(
        "secret",
        _KEYS,
        _nouns(_KEYS),
        _near(lambda word: _is_key(word["secret"])),
    ),
    MaskRule("password", " / ", rf" / {_AFTER_ACCOUNT}", where(_is_password_of_any_account)),
    # An account and its password, with no word to announce them: "admin / ...", and "u: ada p: ...".
    MaskRule(
        "password",
        f"{_ACCOUNTS}|u: |user",
        rf"(?<![\w./-])(?:{_ACCOUNTS}|(?:u:|user(?:name)?:?) [\w.@-]{{2,60}}+)(?P<link> ?/ ?|:|,? (?:p|pass):? )"
        + _AFTER_ACCOUNT,
        where(_is_password_of_account),
    ),
)
