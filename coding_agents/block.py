"""An employee's memory as a marked block for AGENTS.md or CLAUDE.md, which replaces only itself."""

import codecs
import re
from collections.abc import Sequence

from employees.core.prompt import MEMORY_PREAMBLE, Memory, render_memory
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import counted
from foundation.files.decoding import UNICODE, find_encoding
from memory.core.echoes import BLOCK_END, BLOCK_START


def render_block(slug: str, memories: Sequence[Memory], omitted: int) -> str:
    lines = [_inert(render_memory(memory, [], 2000)) for memory in memories] or [
        "Nothing has been approved yet."
    ]
    more = [f"\nLeft out: {counted(omitted, 'older record')}."] if omitted else []
    heading = f"## Team memory\n\nAlembic rewrites this block, so edit it there. {MEMORY_PREAMBLE}\n"
    return "\n".join([f"{BLOCK_START} {slug} -->", heading, *lines, *more, f"{BLOCK_END} {slug} -->"])


def _inert(line: str) -> str:
    """A record must not open a comment, nor name a file that Claude Code would load with `@path`."""
    return re.sub(r"(?<!\w)@", r"\\u0040", line).replace("<!--", "\\u003c!--")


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
