"""A document's front matter, sections and passages. Each is a stretch of its text, letter for letter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from alembic_client.agents_md import BLOCK_END, BLOCK_START

MAX_PASSAGE = 2000
_FRONT = re.compile(r"\s*---[ \t]*\n((?:[\w#].*\n(?:.*\n){0,200}?)?)---[ \t]*(?:\n|\Z)")
_OWN_BLOCK = re.compile(rf"^{BLOCK_START}.*?(?:{BLOCK_END}[^\n]*|\Z)", re.DOTALL | re.MULTILINE)
_FENCE_OR_HEADING = re.compile(
    r"^[ \t]*(?P<fence>`{3,}|~{3,})(?P<info>.*)"
    r"|^(?P<marks>#{1,6}|={1,6})[^\S\n]+(?P<title>\S.*)"
    r"|^(?P<underlined>\w.*)\n(?P<line>={3,}|-{3,})[ \t]*$",
    re.MULTILINE,
)


class Section(NamedTuple):
    title: str
    level: int
    """0 for what comes before the first heading."""
    start: int
    body: int
    end: int


def split_front(text: str) -> tuple[str, int]:
    """Return the front matter, and where the rest begins."""
    found = _FRONT.match(text)
    return (found[1], found.end()) if found else ("", 0)


def read_field(front: str, name: str) -> str:
    """Return a field of front matter as it was typed, since Cursor's is often not valid YAML."""
    found = re.search(rf"^{name}[ \t]*:(.*(?:\n[ \t-].*)*)", front, re.MULTILINE | re.IGNORECASE)
    return re.sub(r"(?m)[ \t]#.*", "", found[1]).strip() if found else ""


def list_sections(text: str, start: int = 0) -> list[Section]:
    """Cut a text at its headings. A line inside a fence is none."""
    heads, fence = [("", 0, start, start)], ""
    for found in _FENCE_OR_HEADING.finditer(text, start):
        if mark := found["fence"]:
            if not fence and "`" not in found["info"]:
                fence = mark
            elif fence and mark.startswith(fence) and not found["info"].strip():
                fence = ""
        elif not fence:
            level = len(found["marks"]) if found["marks"] else 1 + found["line"].startswith("-")
            title = " ".join((found["title"] or found["underlined"]).split()).strip(" #*:")
            heads.append((title, level, *found.span()))
    ends = [*(head[2] for head in heads[1:]), len(text)]
    return [Section(*head, end) for head, end in zip(heads, ends, strict=True)]


def list_passages(text: str) -> Iterator[str]:
    """Yield each section that says something, but not the front matter or the block that Alembic writes."""
    for part in _OWN_BLOCK.split(text[split_front(text)[1] :]):
        start = None
        for section in list_sections(part):
            start = section.start if start is None else start  # A bare heading stays with the next.
            if re.search(r"\w", part[section.body : section.end]):
                yield from filter(None, map(str.strip, _cut(part[start : section.end])))
                start = None


def _cut(section: str) -> Iterator[str]:
    start = 0
    while len(section) - start > MAX_PASSAGE:
        reach = start + MAX_PASSAGE // 4, start + MAX_PASSAGE
        ends = (section.rfind(mark, *reach) for mark in ("\n\n", "\n- ", "\n", " "))
        end = next((one for one in ends if one > 0), reach[1])
        yield section[start:end]
        start = end
    yield section[start:]
