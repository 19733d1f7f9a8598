"""Finding secrets in text and masking them, in linear time.

One pass finds every rule's hints, and a rule is tried only at those places. That is cheap enough for gigabytes.
"""

import re
from collections.abc import Iterable, Iterator
from operator import itemgetter

from ahocorasick_rs import BytesAhoCorasick, Implementation

from alembic_client.masking import assignments, calls, commands, nearby, prose, tokens, web
from alembic_client.masking.rule import BLANK, LONG_RUN

MIN_REPEATED = 6
# Of two rules that find the same secret, the earlier names its kind.
_RULES = (
    *tokens.RULES,
    *web.RULES,
    *commands.RULES,
    *assignments.RULES,
    *calls.RULES,
    *prose.RULES,
    *nearby.RULES,
)
_HINTS = sorted({hint for rule in _RULES for hint in rule.hints}, key=lambda hint: (not hint.isascii(), hint))
_RULES_OF = [[(rank, rule) for rank, rule in enumerate(_RULES) if hint in rule.hints] for hint in _HINTS]
_ASCII_HINTS = BytesAhoCorasick(
    [hint.encode() for hint in _HINTS if hint.isascii()], implementation=Implementation.DFA
)
_OTHER_HINTS = BytesAhoCorasick([hint.encode() for hint in _HINTS if not hint.isascii()])
_FIRST_OTHER = sum(map(str.isascii, _HINTS))
_LETTERS_AND_DIGITS, _RUN = bytes(b"_a"[bytes([one]).isalnum()] for one in range(256)), b"a" * 32
MARK = re.compile(rf"(\[redacted (?:{'|'.join(sorted({rule.kind for rule in _RULES}))})\])")
_MAX_PASSES, _MAX_REREADING = 8, 4


def mask(text: str) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[redacted KIND]`, and the kind of each."""
    text, secrets = _find(text)
    return text, [kind for kind, _ in secrets]


def find_secrets(text: str) -> list[tuple[str, str]]:
    """Return the secrets in a text, as pairs of a kind and a secret."""
    return _find(text)[1]


def mask_after(text: str, earlier: Iterable[str]) -> str:
    """`mask`, and also the secrets of `earlier` texts, which this one may repeat with nothing to give them away."""
    text, own = _find(text)
    for kind, secret in sorted(
        {*own, *(one for said in earlier for one in _find(said)[1])}, key=lambda one: -len(one[1])
    ):
        if len(secret) >= MIN_REPEATED:
            text = text.replace(secret, f"[redacted {kind}]")
    return text


def _find(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the masked text, and the secrets that it held.

    A mask can bring a name within reach of another secret, so a text that changed is read again.
    """
    secrets: list[tuple[str, str]] = []
    for _ in range(_MAX_PASSES):
        if not (hits := _find_hints(text)) or not (spans := _locate(text, hits)):
            break
        pieces, kept = [], 0
        for start, end, kind in _merge(spans):
            pieces += [text[kept:start], f"[redacted {kind}]"]
            secrets.append((kind, text[start:end]))
            kept = end
        text = "".join([*pieces, text[kept:]])
    return text, secrets


def _find_hints(text: str) -> list[tuple[int, int, int]]:
    one_byte_each = text.encode("ascii", "replace").lower()
    hits = _ASCII_HINTS.find_matches_as_indexes(one_byte_each, overlapping=True)
    if _RUN in (shape := one_byte_each.translate(_LETTERS_AND_DIGITS)):
        hits += [(_HINTS.index(LONG_RUN), *found.span()) for found in re.finditer(_RUN + b"+", shape)]
    if not text.isascii():
        others = _OTHER_HINTS.find_matches_as_indexes(text.encode(errors="replace"), overlapping=True)
        for number in {_FIRST_OTHER + other for other, _, _ in others}:
            hits += [(number, *found.span()) for found in re.finditer(_HINTS[number], text)]
    return sorted(hits, key=itemgetter(2))


def _locate(text: str, hits: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """The start of each secret, its rule's rank, and its end."""
    if "[redacted " in text:
        text = MARK.sub(lambda found: BLANK * len(found[0]), text)
    spans: list[tuple[int, int, int]] = []
    resume: dict[int, int] = {}
    allowance = _MAX_REREADING * len(text) + 10_000
    for number, at, _ in hits:
        for rank, rule in _RULES_OF[number]:
            if at < resume.get(rank, 0) or not (found := rule.match(text, at)):
                continue
            for start, end in rule.locate(found):
                if start < end and text.find(BLANK * 10, start, end) < 0:
                    spans.append((start, rank, end))
                    resume[rank] = end
            # A value that is no secret may hold one, as in `token=login(password="...")`, so it is read again.
            allowance -= found.end() - at
            if allowance < 0:
                resume[rank] = max(resume.get(rank, 0), found.end() - 40)
    return spans


def _merge(spans: list[tuple[int, int, int]]) -> Iterator[tuple[int, int, str]]:
    (start, rank, end), *others = sorted(spans)
    for next_start, next_rank, next_end in others:
        if next_start >= end:
            yield start, end, _RULES[rank].kind
            start, rank, end = next_start, next_rank, next_end
        elif rank >= len(tokens.RULES) or next_start > start:  # A known token's own rule knows where it ends.
            end = max(end, next_end)
    yield start, end, _RULES[rank].kind
