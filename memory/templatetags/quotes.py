"""Showing quotes inside their turns."""

import re
from collections.abc import Sized

from django import template
from django.template.defaultfilters import linebreaksbr
from django.utils.safestring import SafeString, mark_safe

from foundation.web.filters import markdown
from memory.core.quoting import SPEAKERS, name_speaker
from memory.review.neighbours import NearTurn

register = template.Library()
register.filter(name_speaker)
_AROUND_QUOTES = 160
"""Characters on each side, shared among them all, so that they fit a screen together."""
# What makes a line a heading, an item or a fence stays outside the mark, and so does emphasis at its ends.
_QUOTED_LINE = re.compile(r"^(?!\s*```)((?:[ \t>|]|[-+*] |#+ |\d+[.)] )*+[*_]*+)(.*[^\s*_|])", re.MULTILINE)


@register.filter
def speaker(role: str) -> str:
    return SPEAKERS.get(role, "Assistant")


@register.filter
def marked(passage: NearTurn, quotes: Sized) -> SafeString:
    """A turn's text around its quotes, with those marked. The marks pass through Markdown as private characters."""
    reach = _AROUND_QUOTES // len(quotes)
    text, pieces, done = passage.turn.text, [], 0
    for start, end in sorted(passage.places):
        gap = text[done : max(start, done)]
        if len(gap) > 2 * reach:
            gap = (gap[:reach].rpartition(" ")[0] if done else "") + " … " + gap[-reach:].partition(" ")[2]
        pieces += [gap, _QUOTED_LINE.sub("\\1\ue000\\2\ue001", _without_marks(text[max(start, done) : end]))]
        done = max(end, done)
    rest = text[done:]
    pieces.append(rest if len(rest) <= reach else rest[:reach].rpartition(" ")[0] + " …")
    shown = "".join(piece if number % 2 else _without_marks(piece) for number, piece in enumerate(pieces))
    html = markdown(shown) if passage.turn.data["role"] != "user" else linebreaksbr(shown, autoescape=True)
    # Only between tags, or a mark inside a link's address would break out of it.
    parts = re.split(r"(<[^>]*>)", html)
    is_open = False
    for number, part in enumerate(parts):
        if number % 2 or not part.strip():
            parts[number] = _without_marks(part)
            continue
        was_open, is_open = (
            is_open,
            part.rfind("\ue000") > part.rfind("\ue001") if part != _without_marks(part) else is_open,
        )
        shown = part.replace("\ue000", "<mark>").replace("\ue001", "</mark>")
        if was_open:
            shown = "<mark>" + shown
        if is_open:
            shown += "</mark>"
        parts[number] = shown
    return mark_safe("".join(parts))


def _without_marks(text: str) -> str:
    return text.replace("\ue000", "").replace("\ue001", "")
