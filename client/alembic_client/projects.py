"""Naming a project from a git remote, or from no more than a folder."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import NamedTuple

from alembic_client.errors import Invalid
from alembic_client.masking import mask
from alembic_client.text import clean, printable

MAX_NAME = 200
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
# All before the last @ is a user and a password, whatever they hold. Without a scheme, no port can be given.
_URL = re.compile(
    r"[a-z][\w+.-]*://(?:.*@)?(?P<host>\[[^]]*]|[^/:?#]*)(?::\w*)?(?P<path>/[^?#]*)?", re.I | re.S
)
_SCP = re.compile(r"(?:.*@)?(?P<host>[^/\\:]{2,}):(?P<path>[^?#]*)", re.S)
# Other doors of the same hosts.
_SAME_HOSTS = (
    (r"^(?:ssh|altssh|www)\.(?=(?:github\.com|gitlab\.com|bitbucket\.org)/)", ""),
    # An alias in ~/.ssh/config, as people with two accounts have. No real host has such a name.
    (r"^(github\.com|gitlab\.com|bitbucket\.org|ssh\.dev\.azure\.com)[-_]\w[\w-]*/", r"\1/"),
    (r"^(github\.com|gitlab\.com|bitbucket\.org)\.(?:work|personal|private|home)/", r"\1/"),
    (r"^gitlab[-_](?:work|personal|private|home)/", "gitlab.com/"),
    (r"^bitbucket[-_](?:work|personal|private|home)/", "bitbucket.org/"),
    (r"^(?!gist\.)[\w-]+\.(github\.com)/", r"\1/"),
    (r"^(?:\w+[-_])?github(?:[-_][\w-]+)?/(?=[^/]+/)", "github.com/"),
    (r"^(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/([^/]+/[^/]+)/", r"dev.azure.com/\1/_git/"),
    (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/.*/)_(?:git|ssh)/(?:_full/|_optimized/)?", r"\1_git/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/_git/\2"),
)
# Where coding agents put worktrees: inside the repository, or under the home folder with its name.
_INNER_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")
_OUTER_WORKTREE = re.compile(r"(.*/\.(?:codex/worktrees/[^/]+|cursor/worktrees)/[^/]+)/.*")
_HOME = re.compile(r"|/|/root|/tmp|[a-z]:|(?:[a-z]:|/mnt/[a-z])?/(?:home|users)(?:/[^/]+)?", re.I)
_HOLDS_PROJECTS = re.compile(
    r"(?:work(?:space)?|project|repo|source|client|site|app|document|download)s?"
    r"|src|code|dev|develop(?:er|ment)|git|github|desktop|srv|opt|var|www|tmp|wks",
    re.I,
)
_MOUNT = re.compile(
    r"(?:/home/(?:node|vscode|user|agent|ubuntu|coder|app|sandbox|jovyan|runner|developer|claude|codex)"
    r"|/root|/github|/go)?"
    r"(?:/(?:workspaces?|work|workdir|app|src|code|project|repo|testbed|usr|var|www|html|mnt|opt|srv|data"
    r"|sandbox|sources?|build|application|repository))+"
)
UNKNOWN_PROJECT = "(unknown to the server)"
"""What a laptop sends in place of the name of a repository that the server has never heard of."""


class Certainty(IntEnum):
    """How a session's project is known. Only something more certain replaces it."""

    GUESSED = 0
    FOLDER = 1
    """Git named the repository's main folder, and no remote."""
    REMOTE = 2
    CHOSEN = 3


class Repository(NamedTuple):
    name: str = ""
    root: str = ""
    """Its main folder."""
    certainty: Certainty = Certainty.GUESSED
    first_commit: str = ""
    """It stays the same through renames, and is also that of every fork."""


def name_remote(url: str) -> str:
    """Return a remote's host and path in lower case, without `.git`. One on a disk gives its folder's name."""
    url = url.strip()[:2000]
    found = _URL.match(url) or _SCP.match(url)
    host, path = (found["host"], found["path"] or "") if found else ("", url.replace("\\", "/"))
    parts = [part for part in re.sub(r"(?i)/*\.git/*$", "", path).split("/") if part.strip(".")]
    name = "/".join([host, *parts]).lower() if host and parts else "".join(parts[-1:])
    return tidy_name(unify_host(name))


def unify_host(name: str) -> str:
    for pattern, same in _SAME_HOSTS:
        name = re.sub(pattern, same, name)
    return name.replace(" ", "%20") if name.startswith("dev.azure.com/") else name


def is_renamed(clone: Repository, name: str, first_commit: str, roots: Collection[str]) -> bool:
    """Tell whether a clone is surely of the project with this name, first commit and folders.

    A first commit alone may be a fork's or a template's. So the clone must also be in one of the project's
    folders, or differ from it only in its host.
    """
    if not first_commit or clone.first_commit != first_commit:
        return False
    return (clone.root in roots and not is_mount(clone.root)) or without_host(clone.name) == without_host(
        name
    )


def without_host(name: str) -> str:
    return (name.partition("/")[2] or name).casefold()


def last_part(name: str) -> str:
    return name.rpartition("/")[2].casefold()


def tidy_name(name: str) -> str:
    """Return a project's name on one line, with no secret and no character that can't be seen."""
    visible = "".join(one for one in clean(name[:2000]) if not _is_invisible(one))
    tidy = " ".join(printable(mask(visible)[0]).split())[:MAX_NAME].strip()
    return tidy if any(unicodedata.category(one)[0] in "LNPS" for one in tidy) else ""


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf" or character in _BLANK_LETTERS


def check_project(name: str, field: str = "project") -> str:
    """Check a name as a person or a client gives it, which may be a remote."""
    if len(name) > 2000 or not (tidy := read_name(name)) or len(name.strip()) > len(tidy) == MAX_NAME:
        raise Invalid(f"A project's name has 1 to {MAX_NAME} characters that can be seen.", field=field)
    return tidy


def read_name(name: str) -> str:
    return name_remote(name) if re.search(r"://|@[^/\s]+:", name[:2000]) else tidy_name(name)


def as_folder(folder: str) -> str:
    return folder.replace("\\", "/").rstrip("/")


def main_folder(folder: str) -> str:
    """Return the folder without the parts that only a worktree has."""
    return _OUTER_WORKTREE.sub(r"\1", _INNER_WORKTREE.sub("", as_folder(folder)))


def is_home(folder: str) -> bool:
    return bool(_HOME.fullmatch(as_folder(folder)))


def is_mount(folder: str) -> bool:
    """Tell whether containers mount any repository at this folder, so that it says nothing of which one it is."""
    return bool(_MOUNT.fullmatch(as_folder(folder)))


class KnownFolders:
    """What earlier sessions tell of folders that can't be looked at."""

    def __init__(
        self, sessions: Iterable[tuple[str, Repository]] = (), names: Mapping[str, str] | None = None
    ) -> None:
        self.names = names or {}
        """The present name of each project, by every name that it has had, in folded case."""
        self._certain: dict[str, Repository] = {}
        self._seen: set[str] = set()
        for folder, repository in sessions:
            self.learn(folder, repository)

    def learn(self, folder: str, repository: Repository) -> None:
        self._seen.add(main_folder(folder))
        if repository.certainty in (Certainty.FOLDER, Certainty.REMOTE):
            for place in filterfalse(is_mount, filter(None, [as_folder(folder), as_folder(repository.root)])):
                if self._certain.get(place, Repository()).certainty <= repository.certainty:
                    self._certain[place] = repository

    def find(self, folder: str) -> Repository | None:
        """Return the nearest repository at or above a folder, or else the highest folder that had a session."""
        places = _upwards(as_folder(folder))
        if found := next((self._certain[place] for place in places if place in self._certain), None):
            return found._replace(certainty=Certainty.GUESSED, first_commit="")
        main, *above = _upwards(main_folder(folder))
        # Somebody who once worked in ~/code has not made one project of all that is under it.
        wanted = [
            main,
            *(place for place in above if not _HOLDS_PROJECTS.fullmatch(PurePosixPath(place).name)),
        ]
        return next((_named_after(place) for place in reversed(wanted) if place in self._seen), None)

    def guess(self, folder: str) -> Repository:
        return self.find(folder) or _named_after(main_folder(folder))


def _named_after(folder: str) -> Repository:
    return Repository() if is_mount(folder) else Repository(tidy_name(PurePosixPath(folder).name), folder)


@lru_cache(1024)
def _upwards(folder: str) -> tuple[str, ...]:
    return (
        folder,
        *(
            str(above)
            for above in PurePosixPath(folder).parents
            if above.name and not (is_home(str(above)) or is_mount(str(above)))
        ),
    )
