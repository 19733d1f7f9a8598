"""Token counts without a tokenizer, so that a dry run needs no network."""


def estimate_tokens(text: str) -> int:
    """Return a text's likely number of tokens.

    Bytes rather than characters, since other scripts take more tokens a character.
    """
    return (len(text.encode()) * 2 + 6) // 7


def bound_tokens(text: str) -> int:
    """A count that a byte-level tokenizer can't exceed: every token covers at least one byte."""
    return len(text.encode())
