"""The numbers, URLs and identifiers of a claim, each of which the quoted turns must hold."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_NUMBER_WORDS = {
    word: value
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
_LOOSE_NUMBER_WORDS = {"one": 1, "once": 1, "um": 1, "uma": 1, "first": 1, "second": 2, "third": 3}
_MONTHS = (
    "jan",
    "fe[bv]",
    "mar",
    "a[pb]r",
    "ma[yi]",
    "jun",
    "jul",
    "(aug|ago)",
    "se[pt]",
    "(oct|out)",
    "nov",
    "de[cz]",
)

_URL = re.compile(r"(?<![a-z0-9+.-])(?:[a-z][a-z0-9+.-]{1,20}://|www\.)[^\s<>\"'`]+", re.IGNORECASE)
_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_NUMBER = re.compile(
    r"(?P<sign>(?<![^\s(=:])-)?(?P<digits>\d+(?:[.,:]\d+)*)(?:(?P<k>k\b)| ?(?P<size>[kmgt])(?:i?b\b|[a-z]{3}byte))?"
)
_GROUPED = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_TOKEN = re.compile(r"(?<![A-Za-z0-9_])(?:--|[./~$]{1,2})?[A-Za-z0-9_]+(?:(?:[-./@\\]|::)[A-Za-z0-9_]+)*")
_LOOKS_LIKE_CODE = re.compile(
    r"^--|^[./~$]|[_./@\\]|::|[a-z][A-Z]|[A-Za-z]-?\d|\d[A-Za-z]+\d|^\d+[a-f]{3,}$|-\w+-"
)
_NOT_CODE = re.compile(
    r"(?:[a-z]\.)+[a-z]|and/or|e/ou|v\d[\d.]*|\$?\d[\d.,/-]*(?![a-f]{3})[a-z]{0,3}(?:-[a-z]+)*"
    r"|[a-z-]*\b(?:to|of|the|in|by|on|and|a|for|as|at|it|de)\b-[a-z-]+",  # Such as end-to-end.
    re.IGNORECASE,
)
_PRODUCT = re.compile(
    r"\b(?:Git(?:Hub|Lab)|(?:Java|Type)Script|macOS|iOS|PyPI|OpenAI|GraphQL|OAuth|PowerShell)\b"
)
_IN_BACKTICKS = re.compile(r"`([^`\n]{1,200})`")


def find_unsupported(claim: str, turn: str) -> str | None:
    """The first specific in `claim` that `turn` lacks."""
    claim, turn = _plain(claim), _plain(turn)
    if "\\" in turn or "*" in turn:  # Markdown's marks may stand inside a name.
        turn += "\n" + re.sub(r"\\(?=[^\w\s]|_)|\*\*", "", turn)
    lowered = turn.lower()
    known = _numbers(lowered, in_turn=True)
    urls = {_trimmed(url) for url in _URL.findall(turn)}
    missing = [url for url in _URL.findall(claim) if _trimmed(url) not in urls]
    claim = _URL.sub(" ", claim)
    missing += [date[0] for date in _DATE.finditer(claim) if not _has_date(lowered, date, known)]
    claim = _DATE.sub(" ", claim)
    missing += [code for code in _IN_BACKTICKS.findall(claim) if not _holds(lowered, code.lower())]
    missing += [token for token in _TOKEN.findall(claim) if not _is_supported(token, lowered)]
    missing += [shown for number, shown in _numbers(claim.lower()).items() if number not in known]
    return next(iter(missing), None)


def find_products(claim: str, texts: Iterable[str]) -> list[str]:
    """Well-known names that only look like identifiers. They need stand only somewhere in what was read."""
    if not (names := _PRODUCT.findall(claim)):
        return []
    read = " ".join(texts).lower()
    return [name for name in names if name.lower() in read]


def _plain(text: str) -> str:
    """Strip a text of accents, invisible characters and other forms of digits, which could hide a specific."""
    if text.isascii():
        return text
    spaced = "".join(f" {c} " if unicodedata.category(c) == "No" else c for c in text.replace("\u2212", "-"))
    kept = (c for c in unicodedata.normalize("NFKD", spaced) if unicodedata.category(c) not in ("Mn", "Cf"))
    return "".join(str(unicodedata.decimal(c)) if c.isdecimal() else c for c in kept)


def _trimmed(url: str) -> str:
    return url.partition("](")[0].rstrip(".,;:!?)]}*/")


def _has_date(turn: str, date: re.Match[str], known: dict[str, str]) -> bool:
    names_month = re.search(rf"\b{_MONTHS[int(date[2]) - 1]}", turn) is not None
    return date[0] in turn or (names_month and {date[1], date[3].lstrip("0")} <= known.keys())


def _holds(text: str, code: str) -> bool:
    """Tell whether a text holds a whole name.

    `user_id` is not in `user_ids`, nor `--force` in `--force-with-lease`.
    """
    end = r"(?![a-z0-9_]|-[a-z0-9])" if "-" in code else r"(?![a-z0-9_])"
    return re.search(rf"(?<![a-z0-9_]){re.escape(code)}{end}", text) is not None


def _is_supported(token: str, turn: str) -> bool:
    if not _LOOKS_LIKE_CODE.search(token) or _NOT_CODE.fullmatch(token) or _holds(turn, token.lower()):
        return True
    if adjective := re.fullmatch(r"([A-Z]\w*)-[a-z]{4,}", token):  # GitHub-hosted
        return _is_supported(adjective[1], turn)
    if pair := re.fullmatch(r"([a-z]+)/([a-z]+)", token.lower()):  # read/write
        return all(re.search(rf"\b{word}", turn) for word in pair.groups())
    # Other spellings of one name: UTF-8 and utf8, Node.js and node, PostgreSQL and Postgres.
    spellings = [re.sub(r"-(?=\d)", "", token), re.sub(r"(?<=[A-Za-z])(?=\d)", "-", token)]
    spellings += [re.sub(r"(?<=^[A-Z])(\w+)\.js$|(?<=[a-z]{4}S)QL$", r"\1", token)]
    return any(_holds(turn, spelling.lower()) for spelling in spellings)


def _numbers(text: str, *, in_turn: bool = False) -> dict[str, str]:
    """Map each number's one spelling to the spelling that the text has. A turn also gives each one bare."""
    found = {}
    for number in _NUMBER.finditer(text):
        digits = (
            number["digits"].replace(",", "") if _GROUPED.fullmatch(number["digits"]) else number["digits"]
        )
        digits = re.sub(r"^0+(?=\d)|[:.]00$", "", digits)
        is_plain = re.fullmatch(r"\d{1,15}(\.\d{1,3})?", digits)
        value = str(int(Decimal(digits) * 1000)) if number["k"] and is_plain else digits
        found[f"{number['sign'] or ''}{value}{number['size'] or ''}"] = number[0]
        if in_turn:  # A list such as 80,443 gives its parts.
            found |= dict.fromkeys([value, *digits.split(",")], "")
    words = _NUMBER_WORDS | _LOOSE_NUMBER_WORDS if in_turn else _NUMBER_WORDS
    for tens, unit in re.findall(r"(?<![a-z])([a-z]+ty|vinte|[a-z]+[ie]nta)(?:-| e | )([a-z]+)", text):
        if tens in words and 0 < (value_of_unit := (words | _LOOSE_NUMBER_WORDS).get(unit, 0)) < 10:
            found[str(words[tens] + value_of_unit)] = f"{tens}-{unit}"
            text = text if in_turn else re.sub(rf"{tens}(?:-| e | ){unit}", " ", text)
    return found | {str(words[word]): word for word in re.findall(r"[a-z]+", text) if word in words}
