"""A record's text as passages that are short enough for one vector each."""

from collections.abc import Sequence

LENGTH, OVERLAP, MAX_PASSAGES = 1000, 200, 12


def split_passages(texts: Sequence[str]) -> list[str]:
    """Split a record's texts into the passages to embed.

    The first of `texts` is the main one. It also stands alone, so that its details don't blur it.
    """
    whole = " ".join(" ".join(texts)[: LENGTH * MAX_PASSAGES * 2].split())
    starts = range(0, max(len(whole) - OVERLAP, 1), LENGTH - OVERLAP)[:MAX_PASSAGES]
    main = [texts[0]] if len(texts) > 1 and len(texts[0]) < LENGTH else []
    return main + [whole[start : start + LENGTH] for start in starts]
