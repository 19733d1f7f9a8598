"""Where a document lies, and who last changed it."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from alembic_client.documents.comments import is_bot
from alembic_client.errors import AlembicError
from alembic_client.files.decoding import decode
from alembic_client.files.inputs import File
from alembic_client.git import Git
from alembic_client.histories.history import as_time
from alembic_client.histories.repositories import read_repository
from alembic_client.places import find_top
from alembic_client.text import clean


class Whereabouts(NamedTuple):
    home: str
    """What tells it from another document with the same path. Blank for a file that was uploaded alone."""
    path: str
    folder: str
    """By which its project is found."""
    at: datetime
    is_in_repository: bool = False
    author: str = ""
    is_bots: bool = False


def locate_document(file: File, text: str) -> Whereabouts:
    at = as_time(file.modified) or datetime.now(UTC)
    if file.location is None:
        home, *rest = file.parts
        if not rest or home.startswith("."):
            return Whereabouts("", "/".join([home, *rest]), "", at, is_in_repository=True)
        return Whereabouts(home, "/".join(rest), "", at, is_in_repository=True)
    place = Path(os.path.realpath(file.location))
    repository, top = read_repository(str(place.parent)), find_top(str(place.parent))
    if not (repository and top):
        return Whereabouts(clean(str(place.parent)), file.name, _find_remembered(place.parent), at)
    path = place.relative_to(top).as_posix()
    found = Whereabouts(repository.name, clean(path), clean(top), at, is_in_repository=True)
    with suppress(AlembicError, OSError):  # It isn't committed, or git is missing.
        git = Git(top)
        if decode(git.run("cat-file", "blob", f"HEAD:{path}")) == text:
            log = git.run("log", "-20", "--no-show-signature", "--format=%ct %an", "--", f":(literal){path}")
            if commits := [line.partition(" ") for line in decode(log).split("\n") if line]:
                return found._replace(
                    at=as_time(int(commits[0][0])) or at,
                    author=commits[0][2],
                    is_bots=all(is_bot(name) for *_, name in commits),
                )
    return found


def _find_remembered(folder: Path) -> str:
    """Return the folder that Claude Code's `projects/SLUG/memory` is about, if it is still there."""
    found = _follow(Path(folder.anchor), folder.parent.name) if folder.name == "memory" else None
    return clean(str(found)) if found else ""


def _follow(folder: Path, slug: str) -> Path | None:
    own = re.sub("[^A-Za-z0-9]", "-", str(folder))
    if own == slug:
        return folder
    with suppress(OSError):
        if slug.startswith(own):
            return next(filter(None, (_follow(child, slug) for child in sorted(folder.iterdir()))), None)
    return None
