"""The numbers, URLs and identifiers of a claim, each of which the quoted turn must hold."""

import re
import unicodedata

_NUMBER_WORDS = {
    word: str(value)
    for value, words in {
        0: "zero", 2: "two twice dois duas", 3: "three tres", 4: "four quatro", 5: "five cinco", 6: "six seis",
        7: "seven sete", 8: "eight oito", 9: "nine nove", 10: "ten dez", 11: "eleven onze", 12: "twelve dozen doze",
        13: "thirteen treze", 14: "fourteen catorze quatorze", 15: "fifteen quinze", 16: "sixteen dezasseis dezesseis",
        17: "seventeen dezassete dezessete", 18: "eighteen dezoito", 19: "nineteen dezanove dezenove",
        20: "twenty vinte", 30: "thirty trinta", 40: "forty quarenta", 50: "fifty cinquenta", 60: "sixty sessenta",
        70: "seventy setenta", 80: "eighty oitenta", 90: "ninety noventa", 100: "hundred cem cento",
        1000: "thousand mil", 10**6: "million milhao milhoes", 10**9: "billion bilhao bilhoes",
    }.items()
    for word in words.split()
}  # fmt: skip
# These count in a turn. In a claim they are too often no number at all.
_LOOSE_NUMBER_WORDS = {
    "one": "1",
    "once": "1",
    "um": "1",
    "uma": "1",
    "first": "1",
    "second": "2",
    "third": "3",
}

_URL = re.compile(r"(?<![a-z0-9+.-])(?:[a-z][a-z0-9+.-]{1,20}://|www\.)[^\s<>\"'`]+", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_GROUPED = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_TOKEN = re.compile(r"(?<![A-Za-z0-9_])(?:--|[./~$]{1,2})?[A-Za-z0-9_]+(?:(?:[-./@\\]|::)[A-Za-z0-9_]+)*")
_LOOKS_LIKE_CODE = re.compile(r"^--|^[./~$]|[_./@\\]|::|[a-z][A-Z]|[A-Za-z]-?\d|\d[A-Za-z]+\d")
_NOT_CODE = re.compile(
    r"e\.g|i\.e|[ap]\.m|and/or|e/ou|\$?\d[\d.,/-]*[A-Za-z]{0,3}(?:-[a-z]+)?", re.IGNORECASE
)
_IN_BACKTICKS = re.compile(r"`([^`\n]{1,200})`")


def find_unsupported(claim: str, turn: str) -> str | None:
    """The first specific in `claim` that `turn` lacks."""
    claim, turn = _plain(claim), _plain(turn)
    lowered = turn.lower()
    urls = {_trimmed(url) for url in _URL.findall(turn)}
    for url in _URL.findall(claim):
        if _trimmed(url) not in urls:
            return str(url)
    claim = _URL.sub(" ", claim)
    codes = [
        token
        for token in _TOKEN.findall(claim)
        if _LOOKS_LIKE_CODE.search(token) and not _NOT_CODE.fullmatch(token)
    ]
    for code in [*_IN_BACKTICKS.findall(claim), *codes]:
        if not (_holds(lowered, code.lower()) or _is_longer_name(code, lowered)):
            return str(code)
    known = _numbers(lowered, _NUMBER_WORDS | _LOOSE_NUMBER_WORDS)
    known |= {part: part for number in known for part in number.split(",")}  # A list such as 80,443.
    return next(
        (shown for number, shown in _numbers(claim.lower(), _NUMBER_WORDS).items() if number not in known),
        None,
    )


def _plain(text: str) -> str:
    """Without accents, invisible characters or other forms of digits, any of which could hide a specific."""
    if text.isascii():
        return text
    spaced = "".join(f" {c} " if unicodedata.category(c) == "No" else c for c in text)
    kept = (c for c in unicodedata.normalize("NFKD", spaced) if unicodedata.category(c) not in ("Mn", "Cf"))
    return "".join(str(unicodedata.decimal(c)) if c.isdecimal() else c for c in kept)


def _trimmed(url: str) -> str:
    return url.partition("](")[0].rstrip(".,;:!?)]}*/")


def _holds(text: str, code: str) -> bool:
    """As a whole name: `user_id` is not in `user_ids`, nor `api.example.co` in `api.example.com`."""
    return re.search(rf"(?<![a-z0-9_]){re.escape(code)}(?![a-z0-9_])", text) is not None


def _is_longer_name(code: str, text: str) -> bool:
    """PostgreSQL, where the turn says Postgres."""
    return re.fullmatch(r"[A-Z][a-z]{4,}[A-Z]{2,3}", code) is not None and _holds(text, code[:-2].lower())


def _numbers(text: str, words: dict[str, str]) -> dict[str, str]:
    """Each number in one spelling, with the spelling that the text has."""
    found = {}
    for number in _NUMBER.findall(text):
        ungrouped = number.replace(",", "") if _GROUPED.fullmatch(number) else number
        found[re.sub(r"^0+(?=\d)|:00$", "", ungrouped)] = number
    return found | {words[word]: word for word in re.findall(r"[a-z]+", text) if word in words}
