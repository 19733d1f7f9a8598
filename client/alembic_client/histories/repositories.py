"""Finding the repository that a folder is in. Nothing that is configured there runs."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from alembic_client.errors import Conflict
from alembic_client.git import Git
from alembic_client.histories.commits import COMMIT
from alembic_client.projects import (
    Certainty,
    Repository,
    check_project,
    is_home,
    is_mount,
    name_remote,
    tidy_name,
)


def read_repository(folder: str) -> Repository | None:
    """Return the nearest repository at or above the folder, which need not exist any more."""
    with suppress(OSError, ValueError):
        start = Path(folder)
        for place in (start, *start.parents) if start.is_absolute() else ():
            # A home folder's repository is for its dotfiles.
            if place != start and (is_home(str(place)) or place == Path.home()):
                break
            if common := _find_git_folder(place):
                root = (
                    common.parent
                    if common.name in (".git", ".bare")
                    else place
                    if "modules" in common.parts
                    else common
                )
                if name := name_remote(_read_remote(common / "config")):
                    return Repository(name, root.as_posix(), Certainty.REMOTE)
                found = Repository(
                    tidy_name(root.name.removesuffix(".git")), root.as_posix(), Certainty.FOLDER
                )
                if is_mount(found.root) and (commit := read_first_commit(found.root)):
                    return found._replace(name=f"{found.name}-{commit[:7]}")
                return found
    return None


def read_first_commit(root: str, seconds: float = 10) -> str:
    """Return the commit that a clone's history starts at, or "" if it is empty, shallow or too slow to tell."""
    with suppress(OSError, Conflict, subprocess.TimeoutExpired):
        git = Git(root)
        if git.run("rev-parse", "--is-shallow-repository").strip() == b"false":
            for tip in ("refs/remotes/origin/HEAD", "HEAD"):
                listing = ("rev-list", "--ignore-missing", "--first-parent", "--max-parents=0", tip, "--")
                if commit := git.run(*listing, seconds=seconds).strip():
                    return commit.decode()
    return ""


def has_commit(root: str, commit: str) -> bool:
    with suppress(OSError, Conflict):
        return bool(re.fullmatch(COMMIT, commit) and Git(root).run("cat-file", "-t", commit))
    return False


def _find_git_folder(place: Path) -> Path | None:
    """Return the git folder that all of a repository's worktrees share."""
    own = place / ".git"
    if own.is_file():
        own = place / _first_line(own).removeprefix("gitdir:").strip()
    if (own / "commondir").is_file():
        own /= _first_line(own / "commondir")
    elif own.parent.name == "worktrees":  # Git has pruned it.
        own = own.parent.parent
    return Path(os.path.normpath(own)) if (own / "config").is_file() else None


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.readline(5000).strip()


def _read_remote(config: Path) -> str:
    """Return the remote named `origin`, or else the first."""
    command = [
        "git",
        "config",
        "--file",
        str(config),
        "--no-includes",
        "--null",
        "--get-regexp",
        r"^remote\..*\.url$",
    ]
    try:
        listed = subprocess.run(
            command, cwd=config.anchor, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    remotes = [entry.partition("\n") for entry in listed.stdout.decode(errors="replace").split("\0")]
    return min(remotes, key=lambda remote: remote[0] != "remote.origin.url")[2]


def name_folder(folder: str) -> str:
    """Return the name of the folder's repository, or "" if it is in none."""
    found = read_repository(os.path.normpath(folder))
    return found.name if found else ""


def is_path(given: str) -> bool:
    """Say whether a project was given as a path, in the form of any system."""
    return bool(re.match(r"[/~]|\.\.?([/\\]|$)|[a-zA-Z]:[/\\]|\\\\", given))


def name_project(given: str, name_folder: Callable[[str], str]) -> str:
    """Return the project that a person means by a name or a folder."""
    if not given:
        return ""
    folder = Path(os.path.expanduser(given))  # noqa: PTH111 (it leaves an unknown ~name alone)
    if not (is_path(given) or os.path.isdir(folder)):  # noqa: PTH112
        return check_project(given)
    place = given if re.match("[a-zA-Z]:", given) else str(folder.absolute())
    return name_folder(place) or check_project(Path(os.path.normpath(place)).name)
