"""Recognising our own output, and other tools' summaries, when they come back inside a transcript."""

import re
from collections.abc import Iterator

from alembic_client.agents_md import BLOCK_END, BLOCK_START

SAID_LABEL = "The employee said (its words, not checked as fact):"
SUMMARY_LABEL = "A model's summary of the earlier conversation"

_TO_THE_END = (
    SAID_LABEL,
    SUMMARY_LABEL,
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
)
_ECHO = re.compile(
    "|".join(
        [
            rf"{BLOCK_START}.*?(?:{BLOCK_END}[^\n]*|\Z)",
            # A record as a prompt or a tool shows it, and as JSON.
            r"(?:- )?\[(?:episodic|semantic|procedural|decision|transcript) \| \d{4}-\d\d-\d\d \|[^\n]*",
            r'\{(?=[^{}]{0,4000}"store": ?"(?:episodic|semantic|procedural|decision|transcript)")'
            r'(?=[^{}]{0,4000}"origin": ?"(?:written|imported|observed|distilled|proposed)")[^{}]*',
            *(f"{re.escape(opening)}.*" for opening in _TO_THE_END),
        ]
    ),
    re.DOTALL,
)


def own_spans(text: str) -> Iterator[tuple[int, int]]:
    """The stretches of a turn that its speaker wrote, as far as can be told."""
    start = 0
    for echo in _ECHO.finditer(text):
        if start < echo.start():
            yield start, echo.start()
        start = echo.end()
    if start < len(text):
        yield start, len(text)
