"""Template filters and tags, available in every template."""

import json
import posixpath
import re
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from urllib.parse import unquote

import nh3
from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince
from markdown_it import MarkdownIt

from alembic_client import text
from foundation.core import money

register = template.Library()
UNKNOWN = "\N{EN DASH}"

# Images are off because loading one would tell its host what was on the page. Raw HTML shows as text.
_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_sanitiser = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


@register.filter
def markdown(source: str, addresses: Mapping[str, str] | None = None) -> SafeString:
    """Render Markdown as HTML.

    A link to a file leads to its entry in `addresses`. With none, it would lead to a missing page, so it is
    text.
    """
    tokens = _markdown.parse(source)
    for link in (child for token in tokens for child in token.children or () if child.type == "link_open"):
        target = str(link.attrs["href"])
        if not re.match(r"[a-z][a-z0-9+.-]*:", target, re.IGNORECASE):
            path = posixpath.normpath(unquote(re.split("[#?]", target)[0]))
            link.attrs = {"href": addresses[path]} if addresses and path in addresses else {}
    return mark_safe(_sanitiser.clean(_markdown.renderer.render(tokens, _markdown.options, {})))


@register.filter
def usd(amount: Decimal | str | None) -> str:
    return UNKNOWN if amount is None else money.show_usd(amount)


@register.filter
def usd_ceiling(amount: Decimal | str) -> str:
    return money.show_usd(amount, ceiling=True)


@register.filter
def is_some(amount: Decimal | str | None) -> bool:
    """Return whether an amount is other than zero.

    Money in JSON is text, in which "0" would count as true.
    """
    return bool(amount and Decimal(amount))


@register.filter
def number(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


@register.filter
def ticks(message: str) -> SafeString:
    """Render text in backticks as code.

    Our messages put commands in backticks, for terminals. A page shows them as code.
    """
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(message)))


@register.filter
def age(moment: datetime) -> str:
    minutes = max(int((timezone.now() - moment).total_seconds() // 60), 0)
    if minutes < 60:
        return f"{minutes}m"
    if minutes < 48 * 60:
        return f"{minutes // 60}h"
    return f"{minutes // 1440}d"


@register.filter
def waited(since: datetime) -> str:
    return "less than a minute" if timezone.now() - since < timedelta(minutes=1) else timesince(since)


@register.filter
def minus(value: int, other: int) -> int:
    return value - other


@register.filter
def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def is_list(value: object) -> bool:
    return isinstance(value, list)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, name: str, label: str, *sections: str) -> SafeString:
    """A sidebar link, current on its own pages and on those under any of `sections`."""
    url, path = reverse(name), context["request"].path
    is_current = path == url or (url != "/" and path.startswith((url, f"/import{url}", *sections)))
    icon = f"{static('icons.svg')}#{name}"
    markup = '<a href="{}" aria-current="{}"><svg aria-hidden="true"><use href="{}"/></svg>{}</a>'
    return format_html(markup, url, "page" if is_current else "false", icon, label)


register.filter("counted", text.counted)
register.filter("exact_json", text.exact_json)
register.filter("shorten", text.shorten)
register.simple_tag(lambda: uuid.uuid4(), name="page_key")
