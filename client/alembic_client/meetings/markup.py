"""Lines without their Markdown, each still at its place in the file."""

import html
from dataclasses import dataclass

from alembic_client.meetings.patterns import Pattern

_MARKUP = Pattern(
    r"^!\[[^\[\]]{0,200}\](?:\([^()]*+\)|\[\w{1,40}\])|(?<!\\)\*\*|\{#[\w:-]{1,40}\}|[\u200b\u200e\u200f\ufeff]"
    r"|<!--.{0,200}?-->|</?(?:b|strong|em|u|p|br ?/?)>|(?<!\w)__(?=[A-Z])|(?<=[:.])__"
)
_LINK = Pattern(r"(?<![\\!])\[([^\[\]]{1,200})\]\([^()\s]{1,2000}+\)")
_ESCAPE = Pattern(r"\\([!-/:-@\[-`{-~]|$)")
_ENTITY = Pattern(r"&#?\w{1,10};")
_BULLET = Pattern(r"(?:[-*+\u2022\u25cf\u25cb\u25a0\u25e6\u2013] |\d{1,2}[.)] )(?:\[([ xX]?)\] )?")
_RULE = Pattern(r"[-=_*]{3,}")
_BOLD = Pattern(r"(?:[-*+] )?\*\*([^*]{1,200})\*\*")
_STRUCK = Pattern(r"(?:[-*+] (?:\[.?\] )?)?~~.*~~")
_FIELD = Pattern(r"[a-z][\w-]{0,30}:(?: |$)")


@dataclass(slots=True)
class MarkedLine:
    text: str = ""
    """Without the mark of a heading or a bullet."""
    indent: int = 0
    level: int = 0
    """Of a heading, from 1. Other lines have 0."""
    is_bullet: bool = False
    is_ticked: bool | None = None
    """None if it has no box."""
    bold: str = ""
    """The words in bold that it opens with."""


def read_lines(raw: list[str]) -> list[MarkedLine]:
    skipped = _front_matter(raw)
    lines = [MarkedLine() for _ in range(skipped)]
    for source in raw[skipped:]:
        text = " ".join(source.split())
        if _RULE.re.fullmatch(text):
            if lines and text[0] in "=-" and _may_be_underlined(lines[-1]):
                lines[-1].level = 1 if text[0] == "=" else 2
            text = ""
        lines.append(_read_line(source, text) if text and not _STRUCK.re.fullmatch(text) else MarkedLine())
    return lines


def unescape_entities(text: str) -> str:
    return _ENTITY.re.sub(lambda one: html.unescape(one[0]), text)


def _plain(text: str) -> str:
    text = _LINK.re.sub(r"\1", _MARKUP.re.sub("", text))
    return " ".join(unescape_entities(_ESCAPE.re.sub(r"\1", text)).split())


def _read_line(source: str, text: str) -> MarkedLine:
    plain, bold = _plain(text), _BOLD.re.match(text)
    level = len(plain) - len(plain.lstrip("#")) if plain.lstrip("#")[:1] == " " else 0
    plain = plain[level:].lstrip("> ")
    bullet = _BULLET.re.match(plain)
    return MarkedLine(
        plain[bullet.end() :] if bullet else plain,
        len(source[: len(source) - len(source.lstrip())].expandtabs(4)),
        level,
        bool(bullet) and not level,
        None if not bullet or bullet[1] is None else bullet[1].lower() == "x",
        _plain(bold[1]) if bold else "",
    )


def _may_be_underlined(line: MarkedLine) -> bool:
    return 0 < len(line.text) < 60 and not line.is_bullet and ": " not in line.text and line.text[-1] != "."


def _front_matter(raw: list[str]) -> int:
    """How many lines of YAML the file opens with."""
    if len(raw) < 3 or raw[0].strip() != "---" or not _FIELD.re.match(raw[1]):
        return 0
    return next((at + 1 for at, line in enumerate(raw[:60]) if at and line.strip() == "---"), 0)
