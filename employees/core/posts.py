"""A text as a post for Slack, Mattermost or Teams. No post mentions anybody or makes its server fetch anything."""

import html
import re
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from alembic_client.masking import mask
from alembic_client.text import printable

MAX_CHARACTERS = 15_000
MAX_CARD_BYTES = 13_000
"""Teams takes 28 KB in all, and JSON's escapes can double a text."""
_GAP = "\N{ZERO WIDTH SPACE}"
_CUT = "\n\n[Cut here. The rest is in Alembic.]"
_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class ChatService(StrEnum):
    SLACK = "slack"
    MATTERMOST = "mattermost"
    TEAMS = "teams"


class _Marks(NamedTuple):
    """How a service that knows only part of Markdown writes what it has."""

    strong: str
    em: str
    s: str
    code: str
    fence: str
    bullet: str
    line_end: str


_SLACK = _Marks("*", "_", "~", "`", "```", "•", "\n")
_TEAMS = _Marks("**", "_", "", "", "", "-", "\n\n")


def guess_service(url: str) -> ChatService:
    """Tell the service by a webhook's address. Any other gets plain Markdown, as Mattermost does."""
    address = urlsplit(url)
    host = f".{address.hostname}"
    if host.endswith((".slack.com", ".slack-gov.com")) or address.path.startswith("/services/"):
        return ChatService.SLACK
    is_workflow = re.search(r"/workflows/[^/]+/triggers/", address.path)
    return (
        ChatService.TEAMS if is_workflow or host.endswith(".webhook.office.com") else ChatService.MATTERMOST
    )


def build_post(text: str, service: ChatService) -> dict[str, object]:
    text = _screen(text)
    if service == ChatService.TEAMS:
        return _build_card(_rewrite(text, _TEAMS))
    if service == ChatService.SLACK:
        text = _rewrite(text, _SLACK)
    elif _screen(shown := _render(SyntaxTreeNode(_markdown.parse(text)), _SLACK)) != shown:
        text = _screen(shown)  # Mattermost would undo the escapes that hid a secret.
    # Both read <!here> as a mention, and <address|words> as a link.
    text = html.escape(text, quote=False).replace("@", f"@{_GAP}").replace("![", f"!{_GAP}[")
    post: dict[str, object] = {
        "text": _cut(text, text[:MAX_CHARACTERS]),
        "unfurl_links": False,
        "unfurl_media": False,
    }
    return post if service == ChatService.SLACK else post | {"props": {"unsafe_links": "true"}}


def _build_card(text: str) -> dict[str, object]:
    text = text.replace("](", f"]{_GAP}(").replace("<", f"<{_GAP}")
    shown = _cut(text, text.encode()[:MAX_CARD_BYTES].decode(errors="ignore"))
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [{"type": "TextBlock", "text": shown, "wrap": True}],
        "msteams": {"width": "Full"},
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _cut(whole: str, start: str) -> str:
    return whole if start == whole else start + _CUT


def _screen(text: str) -> str:
    return printable(mask(text)[0])


def _rewrite(markdown: str, marks: _Marks) -> str:
    """Parsing undoes escapes and entities, so the result is screened again."""
    return _screen(_render(SyntaxTreeNode(_markdown.parse(markdown)), marks))


def _render(node: SyntaxTreeNode, marks: _Marks) -> str:
    """Write a piece of Markdown in a service's marks. A link shows its address, and a table becomes lines."""
    parts = [_render(child, marks) for child in node.children]
    inner = "".join(parts)
    match node.type:
        case "text":
            return node.content
        case "softbreak" | "hardbreak":
            return marks.line_end
        case "code_inline":
            return f"{marks.code}{node.content}{marks.code}"
        case "fence" | "code_block":
            return marks.line_end.join(filter(None, [marks.fence, *node.content.splitlines(), marks.fence]))
        case "strong" | "em" | "s":
            mark = getattr(marks, node.type)
            return f"{mark}{inner}{mark}"
        case "heading" | "th":
            return inner and f"{marks.strong}{inner.replace(marks.strong, '')}{marks.strong}"
        case "link" | "image":
            address = str(node.attrs.get("href") or node.attrs.get("src") or "")
            return address if inner in ("", address) else f"{inner} ({address})"
        case "bullet_list":
            return "\n".join(f"{marks.bullet} {part}" for part in parts)
        case "ordered_list":
            return "\n".join(
                f"{number}. {part}" for number, part in enumerate(parts, int(node.attrs.get("start", 1)))
            )
        case "list_item":
            return "\n".join(parts).replace("\n", "\n    ")
        case "tr":
            return " | ".join(parts)
        case "table" | "thead" | "tbody":
            return marks.line_end.join(parts)
        case "root" | "blockquote":
            return "\n\n".join(filter(None, parts))
    return inner
