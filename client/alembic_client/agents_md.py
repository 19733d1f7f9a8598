"""Putting a marked block into AGENTS.md or CLAUDE.md, where it replaces only itself."""

import codecs
import re

from alembic_client.errors import Conflict, Invalid
from alembic_client.files.decoding import UNICODE, find_encoding


def put_block(document: bytes, block: str) -> bytes:
    """Every byte outside the block stays, in whatever encoding and line ends the file has."""
    encoding = find_encoding(document, UNICODE)
    if encoding in ("utf-16", "utf-32"):  # Named in full, so that the mark is kept as a character.
        encoding += "-le" if document.startswith(codecs.BOM_UTF16_LE) else "-be"
    encoding = encoding.removesuffix("-sig")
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
        gap = "" if not text.strip("\ufeff") else end_of_line * (1 if text.endswith("\n") else 2)
        text += gap + end_of_line.join([*lines, ""])
    elif len(starts) == len(ends) == 1 and starts[0].start() < ends[0].start():
        text = text[: starts[0].start()] + end_of_line.join(lines) + text[ends[0].end() :]
    else:
        raise Conflict(
            f"The file needs one line '{opening}' and then one '{closing}'. Mend it; it was not changed."
        )
    return text.encode(encoding, errors)
