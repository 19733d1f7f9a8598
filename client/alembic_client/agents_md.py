"""Putting a marked block into AGENTS.md or CLAUDE.md, where it replaces only itself."""

import re

from alembic_client.errors import Conflict, Invalid
from alembic_client.files.decoding import find_encoding

BLOCK_START = "<!-- alembic:memory"
BLOCK_END = "<!-- /alembic:memory"


def put_block(document: bytes, block: str) -> bytes:
    """Return the document with the block in it. Every other byte stays, whatever the encoding and line ends."""
    encoding = find_encoding(document)
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    try:
        text = document.decode(encoding, errors)
    except UnicodeDecodeError:
        raise Invalid("The file's text is damaged, so it was not changed.") from None
    end_of_line = "\r\n" if "\r\n" in text else "\n"
    opening, *_, closing = lines = block.split("\n")
    starts, ends = (
        list(re.finditer(rf"(?<![^\n\ufeff]){re.escape(mark)}(?=[ \t\r]*$)", text, re.M))
        for mark in (opening, closing)
    )
    if not (starts or ends):
        if text.strip("\ufeff"):
            text += end_of_line if text.endswith("\n") else 2 * end_of_line
        text += end_of_line.join([*lines, ""])
    elif len(starts) == len(ends) == 1 and starts[0].start() < ends[0].start():
        text = text[: starts[0].start()] + end_of_line.join(lines) + text[ends[0].end() :]
    else:
        raise Conflict(
            f"The file needs one line '{opening}' and then one '{closing}'. Mend it; it was not changed."
        )
    return text.encode(encoding, errors)
