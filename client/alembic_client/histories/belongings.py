"""Some agents keep their history in one folder with caches, skills and their own code. Only the history is wanted."""

import re
from collections import defaultdict
from typing import NamedTuple

from alembic_client.files.inputs import File


class _Home(NamedTuple):
    signs: tuple[set[str], ...]
    """Its folder holds one name of each set. A database that was copied among other histories is not enough."""
    history: str
    """A pattern for the paths in it that are wanted."""


_HOMES = (
    _Home(({"state.db"}, {"SOUL.md", ".hermes_history"}), r"(profiles/[^/]+/)?state\.db(-wal)?"),
    _Home(({"opencode.db"}, {"log", "auth.json"}), r"opencode[^/]*\.db(-wal)?"),
    _Home(({"session-state"}, {"logs", "config.json"}), r"session-state/([^/]+/events|[^/]+)\.jsonl"),
    _Home(({"agent-transcripts"},), r"agent-transcripts/.*"),
    _Home(({"events.jsonl"}, {"workspace.yaml"}), r"events\.jsonl"),
)
_SIGNS = {name for home in _HOMES for names in home.signs for name in names}


def leave_out_belongings(files: list[File]) -> list[File]:
    held = defaultdict[tuple[str, ...], set[str]](set)
    for file in files:
        for name in _SIGNS.intersection(file.parts[1:]):
            held[file.parts[: file.parts.index(name, 1)]].add(name)
    homes = {
        folder: home
        for folder, names in held.items()
        for home in _HOMES
        if all(names & some for some in home.signs)
    }

    def is_wanted(file: File) -> bool:
        return all(
            re.fullmatch(homes[folder].history, "/".join(file.parts[depth:]))
            for depth in range(1, len(file.parts))
            if (folder := file.parts[:depth]) in homes
        )

    return list(filter(is_wanted, files)) if homes else files
