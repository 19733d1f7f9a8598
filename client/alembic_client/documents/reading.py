"""From a document to a session. A passage is known by its words, so a revision adds only those that are new."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from more_itertools import map_reduce

from alembic_client.documents import kinds
from alembic_client.documents.adrs import read_adr
from alembic_client.documents.comments import read_comments
from alembic_client.documents.finding import MAX_BYTES, MAX_COMMENT_BYTES
from alembic_client.documents.globs import read_globs
from alembic_client.documents.kinds import DOCUMENT_PREFIX, DocumentFormat
from alembic_client.documents.markup import list_passages, split_front
from alembic_client.documents.whereabouts import locate_document
from alembic_client.errors import Invalid
from alembic_client.files.decoding import decode
from alembic_client.files.inputs import File
from alembic_client.histories.history import History, ReadTurn, as_time, fingerprint
from alembic_client.masking import mask
from alembic_client.text import clean, unify_line_ends

_SETTINGS = re.compile(r"(^|/)\.(claude|cursor|github|codex|gemini)/", re.IGNORECASE)


def read_document(file: File, kind: DocumentFormat) -> Iterator[History]:
    if kind == kinds.PULL_REQUEST:
        yield from _read_pull_requests(decode(file.read(MAX_COMMENT_BYTES)))
        return
    text = decode(file.read(MAX_BYTES))
    if kind == kinds.ADR and not read_adr(text):
        raise Invalid("No decision could be found in this ADR. Put it under a heading called Decision.")
    where = locate_document(file, text)
    history = History(_name(where.home or text, where.path), title=where.path, project=where.folder)
    about: dict[str, Any] = {"written_by": where.author}
    if where.is_in_repository and kind != kinds.AGENT_MEMORY:
        about["document"] = where.path
    if kind in (kinds.INSTRUCTIONS, kinds.RULE):
        about["globs"] = read_globs(split_front(text)[0], _find_governed(where.path, kind))
    is_bots = where.is_bots or kind == kinds.AGENT_MEMORY
    for passage in [text.strip()] if kind == kinds.ADR else list_passages(text):
        _add(history, kind, passage, where.at, about, is_bots=is_bots)
    if not history.turns and len(file.parts) == 1:
        raise Invalid("Nothing is written in it, besides front matter or Alembic's own block.")
    yield history


def _find_governed(path: str, kind: DocumentFormat) -> str:
    """Return the folder that a document holds for, which is blank for the whole repository."""
    if found := _SETTINGS.search(path):
        return path[: found.start()]
    return path.rpartition("/")[0] if kind == kinds.INSTRUCTIONS else ""


def _read_pull_requests(text: str) -> Iterator[History]:
    by_request = map_reduce(read_comments(text), lambda one: (one.remote, one.number))
    for (remote, number), comments in by_request.items():
        history = History(_name(remote.lower(), number), title=f"Pull request {number}", remote=remote)
        for one in sorted(comments, key=lambda one: one.at):
            about = {"written_by": one.author, "globs": [one.path] if one.path else []}
            words = unify_line_ends(clean(one.text)).strip()
            _add(history, kinds.PULL_REQUEST, words, as_time(one.at), about, is_bots=one.is_bots)
        yield history


def _name(home: str, path: str) -> str:
    return DOCUMENT_PREFIX + _digest(f"{home}\n{path}")


def _digest(text: str) -> str:
    """Digest a text once it is masked, so that no id can confirm a guess at a secret."""
    return fingerprint(mask(text)[0])


def _add(
    history: History,
    kind: DocumentFormat,
    text: str,
    at: datetime | None,
    about: dict[str, Any],
    *,
    is_bots: bool,
) -> None:
    key = f"{history.id}:{kind.name}:{_digest(text)}"
    if text:
        history.turns.append(ReadTurn(key, "bot" if is_bots else "document", text, at, about=about))
