"""Reading an ADR in Nygard's form, in MADR's or in a free one. Every word that is returned stands in it."""

import re
from datetime import datetime
from typing import NamedTuple

from alembic_client.documents.markup import Section, list_sections, read_field, split_front
from alembic_client.histories.history import as_time

MAX_PART, MAX_STATUS, MAX_OPTIONS = 900, 300, 10
_DECISION = r"(?:the |our )?(?:decisions?(?: outcome)?|outcome|resolution|conclusion|chosen \w+|decisão)"
_PROPOSAL = r"(?:proposed )?(?:solution|proposal|design|change)|summary|abstract"
_REASON = r"rationale|justification|reasoning|why"
_CONTEXT = r"context\b.*|contexto|problem(?: statement)?|background|motivation"
_OPTIONS = r"(?:considered |other |rejected )?(?:options|alternatives)(?: considered)?"
_NUMBER = re.compile(r"^\[?(?:adr[ -]?\d+\]?[.:]?|\d+[.:]|0\d+)\s+(?:[-\u2013\u2014]\s+)?", re.IGNORECASE)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_SUCCESSOR = re.compile(
    r"^[^\w\n]{0,10}_{0,2}((?:super[sc]eded|replaced)[ -]by\b.+)", re.IGNORECASE | re.MULTILINE
)
_ITEM = re.compile(r"^(?:[-*+]|\d+\.) +(.+)", re.MULTILINE)
_LABEL = r"^[ \t>*_|:-]{{0,10}}(?:{})[*_ ]{{0,20}}[:|][*_ \t]*+"


class Adr(NamedTuple):
    title: str
    decision: str
    """A stretch of its text."""
    rationale: str
    alternatives: list[str]
    status: str
    """With what superseded it. Blank if it gives none."""
    at: datetime | None


def looks_like_adr(text: str) -> bool:
    sections = list_sections(text, split_front(text)[1])
    has_setting = _read_status(text, sections) or _read_section(text, sections, _CONTEXT)
    return bool(has_setting and _read_section(text, sections, "decision(?: outcome)?"))


def read_adr(text: str) -> Adr | None:
    """Return what an ADR decided, or None if it says nothing."""
    front, start = split_front(text)
    sections = list_sections(text, start)
    decision = _shorten(
        _read_section(text, sections, _DECISION)
        or _read_labelled(text[start:], "decision")
        or _read_section(text, sections, _PROPOSAL)
        or _find_statement(text, sections)
    )
    if not decision:
        return None
    heading = next((one.title for one in sections[1:2] if one.level == 1), "")
    title = heading or read_field(front, "title").strip("\"'")
    reason = _read_section(text, sections, _REASON) or _read_section(text, sections, _CONTEXT)
    date = re.match(r"\W*(\d{4}-\d\d-\d\d)", _read_labelled(_read_head(text, sections), "date"))
    return Adr(
        _NUMBER.sub("", title)[:MAX_STATUS],
        decision,
        _shorten(reason),
        _list_rejected(_read_section(text, sections, _OPTIONS), decision),
        _read_status(text, sections),
        as_time(f"{date[1]}T00:00:00Z") if date else None,
    )


def is_in_force(status: str) -> bool:
    """Say whether nothing in a status casts doubt on its decision."""
    doubt = (
        r"super[sc]eded|replaced|deprecated|reject|propos|draft|obsolete|withdrawn|on hold|pending|\bnot\b"
    )
    return not re.search(doubt, status, re.IGNORECASE)


def _read_section(text: str, sections: list[Section], title: str) -> str:
    """Return the text under the first such heading, or under its subheadings if it has none of its own."""
    for place, section in enumerate(sections):
        if re.fullmatch(rf"(?:\d+\.? +)?(?:{title})", section.title, re.IGNORECASE):
            after = (one.start for one in sections[place + 1 :] if one.level <= section.level)
            own = text[section.body : section.end].strip()
            return own or text[section.body : next(after, len(text))].strip()
    return ""


def _read_head(text: str, sections: list[Section]) -> str:
    """Return the front matter, and what stands under the title."""
    return text[: sections[:2][-1].end]


def _read_labelled(text: str, label: str) -> str:
    found = re.search(_LABEL.format(label) + r"(\S.*)", text, re.IGNORECASE | re.MULTILINE)
    return found[1].strip(" |") if found else ""


def _read_status(text: str, sections: list[Section]) -> str:
    head = _read_head(text, sections)
    status = _read_section(text, sections, "status|estado") or _read_labelled(head, "status")
    lines = [line.strip(" \t*_\"'-") for line in status.split("\n")]
    lines += _SUCCESSOR.findall(f"{head}\n{_read_section(text, sections, 'links')}")
    plain = (_LINK.sub(r"\1", line.strip()) for line in lines if line.strip())
    return "; ".join(dict.fromkeys(plain))[:MAX_STATUS]


def _find_statement(text: str, sections: list[Section]) -> str:
    """Return the paragraph that says "we decided" or the like, or else the first that is no field."""
    field = re.compile(_LABEL.format(r"[\w -]{1,20}") + r".{0,80}$|<!--|```", re.MULTILINE)
    bodies = (text[one.body : one.end] for one in sections if one.title.lower() != "status")
    paragraphs = [one.strip() for body in bodies for one in body.split("\n\n") if re.search(r"\w", one)]
    decided = re.compile(r"\bwe(?: have|'ve)? (?:decided|chose|agreed|will)\b", re.IGNORECASE)
    plain = (one for one in paragraphs if not field.match(one))
    return next(filter(decided.search, paragraphs), "") or next(plain, "")


def _list_rejected(options: str, decision: str) -> list[str]:
    """Return the listed options that the decision doesn't choose, or none if its choice can't be told."""
    listed = [one.title for one in list_sections(options)[1:]] or _ITEM.findall(options)
    names = [re.split(r" [-\u2013\u2014] |: ", _LINK.sub(r"\1", one))[0].strip(" *") for one in listed]
    choice = _flatten(re.split(r"\bbecause\b|\n\n", _LINK.sub(r"\1", decision))[0])
    chosen = [name for name in names if _flatten(name) in choice]
    if not chosen:
        return []
    best = max(chosen, key=len)
    others = (
        name for name in names if name not in chosen or (name != best and _flatten(name) in _flatten(best))
    )
    return [name[:MAX_STATUS] for name in others][:MAX_OPTIONS]


def _flatten(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


def _shorten(text: str) -> str:
    """Cut a text at the end of a paragraph or a sentence."""
    if len(text) <= MAX_PART:
        return text
    ends = (text.rfind(mark, MAX_PART // 4, MAX_PART) + 1 for mark in ("\n\n", ". ", "\n", " "))
    return text[: next(filter(None, ends), MAX_PART)].strip()
