"""Token counts without a tokenizer, so that a dry run needs no network."""

import re

_REPEATED = re.compile(r"(.)\1{3,}", re.S)
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[0-9]{{1,3}}|[{_IDEOGRAPHS}]{{1,3}}|[^\s\0-@\[-`{{-\x7f{_IDEOGRAPHS}]{{1,16}}")


def estimate_tokens(text: str) -> int:
    """Return a text's likely number of tokens.

    Bytes rather than characters, since other scripts take more tokens a character.
    """
    return (len(text.encode()) * 2 + 6) // 7


def bound_tokens(text: str) -> int:
    """A count that a byte-level tokenizer can't exceed: every token covers at least one byte."""
    return len(text.encode())


def least_tokens(text: str) -> int:
    """A count that even a thrifty tokenizer stays above, in any script.

    Tokens seldom span words, so it counts those, and leaves out punctuation and space.
    """
    return min(len(_PIECE.findall(_REPEATED.sub(r"\1", text))) * 9 // 10, len(text) // 5)
