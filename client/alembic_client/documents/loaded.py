"""What a coding agent loads from its repository by itself, which its brief need not repeat."""

import os
import re
from collections.abc import Iterator

from alembic_client.copy import Entry

_FILES = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "copilot": ("AGENTS.md", ".github/copilot-instructions.md"),
}
_READ_BYTES, _CODEX_READS = 256 * 1024, 32 * 1024
_FEWEST_WORDS = 4


def read_loaded(agent: str, top: str, folder: str) -> str:
    """Return the words of the files that the agent loads at its start, in `folder` of the repository at `top`."""
    parts = folder.split("/") if folder else []
    places = [os.path.join(top, *parts[:depth]) for depth in range(len(parts) + 1)]
    paths = [os.path.join(place, name) for place in places for name in _FILES.get(agent, ())]
    texts = {path: text for path in paths if (text := _read(path))}
    if agent == "claude":
        texts = texts or {path: _read(path) for path in (os.path.join(one, "AGENTS.md") for one in places)}
        return flatten("\n".join([*texts.values(), *_list_imported(texts), *_list_rules(top)]))
    return flatten("\n".join(texts.values())[: _CODEX_READS if agent == "codex" else None])


def is_loaded(entry: Entry, loaded: str) -> bool:
    """Say whether the loaded words hold a record's text, or all that it quotes from a document."""
    quotes = [flatten(one) for one in entry.get("written", ())]
    return any(
        len("".join(some).split()) >= _FEWEST_WORDS and all(one in loaded for one in some)
        for some in ([flatten(entry["text"])], quotes)
    )


def _list_imported(texts: dict[str, str]) -> Iterator[str]:
    for path, text in texts.items():
        for name in re.findall(r"(?<!\S)@([\w./-]+\.md)\b", text)[:20]:
            yield _read(os.path.join(os.path.dirname(path), name))


def _list_rules(top: str) -> Iterator[str]:
    """Yield Claude Code's rules, but for those that wait for a matching file."""
    for folder, _, names in os.walk(os.path.join(top, ".claude", "rules")):
        texts = (_read(os.path.join(folder, name)) for name in names if name.endswith(".md"))
        yield from (text for text in texts if not re.search(r"^paths\s*:", text, re.MULTILINE))


def _read(path: str) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as stream:
            return stream.read(_READ_BYTES).decode(errors="replace")
    except OSError:
        return ""


def flatten(text: str) -> str:
    """Return a text's words alone, so that a passage is found however it is wrapped or marked up."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(words)} " if words else ""
