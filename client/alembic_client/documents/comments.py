"""Pull requests' comments and reviews, as `gh api` prints them."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from alembic_client.errors import Invalid
from alembic_client.files.jsonl import check_values
from alembic_client.histories.history import Entry, as_object, as_text

_ADDRESS = re.compile(r"(https?://[^/]+/[^/]+/[^/]+)/pull/(\d{1,10})\b")
_SPACE = re.compile(r"\s*")
_AGENTS = ("copilot", "claude", "cursor", "cursor agent", "codex")


class Comment(NamedTuple):
    remote: str
    number: str
    author: str
    is_bots: bool
    path: str
    """The file that it is about."""
    at: str
    text: str


def is_bot(name: str) -> bool:
    return name.lower().endswith("[bot]") or name.lower() in _AGENTS


def looks_like_comments(opening: str) -> bool:
    return bool(re.search(r'"html_url":\s*"[^"]*/pull/\d+#', opening))


def read_comments(text: str) -> list[Comment]:
    comments = []
    for entry in _list_entries(text):
        address = _ADDRESS.match(as_text(entry.get("html_url")))
        if address and as_text(entry.get("body")).strip():
            user = as_object(entry.get("user"))
            author = as_text(user.get("login"))
            comments.append(
                Comment(
                    address[1],
                    address[2],
                    author,
                    user.get("type") == "Bot"
                    or is_bot(author)
                    or bool(entry.get("performed_via_github_app")),
                    as_text(entry.get("path")),
                    as_text(entry.get("created_at") or entry.get("submitted_at")),
                    entry["body"],
                )
            )
    if not comments:
        raise Invalid(
            "It holds no comment on a pull request. Save some with `gh api --paginate repos/OWNER/NAME/pulls/comments`."
        )
    return comments


def _list_entries(text: str) -> Iterator[Entry]:
    """Yield the objects of one array, of several pages one after another, or of an array of pages."""
    check_values(text)
    decoder, place = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, place)) and space.end() < len(text):
        try:
            value, place = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError):
            raise Invalid("It is not valid JSON. Save the output of `gh api` again.") from None
        for page in value if isinstance(value, list) else [value]:
            yield from map(as_object, page if isinstance(page, list) else [page])
