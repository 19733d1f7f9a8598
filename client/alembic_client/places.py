"""Which projects a folder or a file is in, by what the laptop's copy knows. No repository's name leaves the laptop."""

import os
from typing import TYPE_CHECKING, NamedTuple

from alembic_client.answers import Place
from alembic_client.copy import KnownProject
from alembic_client.cues.commands import split_commands
from alembic_client.cues.moments import Moment, widen
from alembic_client.sync import Mirror

if TYPE_CHECKING:
    from alembic_client.projects import Repository

_SECONDS_FOR_GIT = 1


class Checkout(NamedTuple):
    top: str
    """The folder that its paths are relative to."""
    name: str
    root: str
    """Its repository's main folder, by which the server may know sessions whose remote it never learnt."""
    first_commit: str = ""
    """It is read only where the server doesn't know the name."""


def find_top(folder: str) -> str | None:
    while not os.path.exists(os.path.join(folder, ".git")):
        if (above := os.path.dirname(folder)) == folder:
            return None
        folder = above
    return folder


def find_checkout(mirror: Mirror, folder: str, *, afresh: bool = False) -> Checkout:
    """The checkout that a folder is in. Asking git takes longer than a hook may, so the diary keeps its answer."""
    top = find_top(folder)
    config = os.path.join(top or folder, ".git", "config")
    stamp = os.stat(config).st_mtime_ns if os.path.isfile(config) else int(top is not None)
    if not afresh and (known := mirror.diary.recall_repository(folder, stamp)):
        return Checkout(*known)
    from alembic_client.histories.repositories import read_repository
    from alembic_client.projects import KnownFolders
    from alembic_client.text import clean

    found = read_repository(folder)
    named = found or KnownFolders().guess(clean(folder))
    if found and not mirror.copy.find_projects(found.name, found.root):
        named = _recognise(mirror, found)
    checkout = Checkout(top if found and top else folder, named.name, clean(named.root), named.first_commit)
    mirror.diary.note_repository(folder, stamp, checkout)
    return checkout


def _recognise(mirror: Mirror, clone: "Repository") -> "Repository":
    """A clone under the name that the server knows, if it was renamed, moved, or cloned through an alias."""
    from alembic_client.histories.repositories import read_first_commit
    from alembic_client.projects import is_renamed

    if not (projects := [one for one in _list_projects(mirror) if one.get("first_commit")]):
        return clone
    clone = clone._replace(first_commit=read_first_commit(clone.root, _SECONDS_FOR_GIT))
    same = (one for one in projects if is_renamed(clone, one["name"], one["first_commit"], one["roots"]))
    return clone._replace(name=next((one["name"] for one in same), clone.name))


def _list_projects(mirror: Mirror) -> list[KnownProject]:
    return list(mirror.copy.read_meta("projects", []))


def find_place(mirror: Mirror, checkout: Checkout, folder: str) -> Place:
    """The projects whose records hold in a checkout. A submodule also has its parent's."""
    projects = [0, *mirror.copy.find_projects(checkout.name, checkout.root)]
    parent = (
        find_top(os.path.dirname(checkout.top)) if os.path.dirname(checkout.top) != checkout.top else None
    )
    if parent and os.path.isfile(os.path.join(parent, ".gitmodules")):
        projects += find_place(mirror, find_checkout(mirror, parent), parent).projects
    return Place(list(dict.fromkeys(projects)), make_relative(folder, checkout.top) or "")


def make_relative(path: str, top: str) -> str | None:
    """A path as the repository names it, or None if it lies outside."""
    prefix = os.path.join(top, "")
    if not os.path.normcase(path).startswith(os.path.normcase(prefix)):
        return None
    return path[len(prefix) :].replace(os.sep, "/")


def locate(mirror: Mirror, moment: Moment, folder: str, *, afresh: bool) -> tuple[Moment, Checkout, Place]:
    """A moment with its edits' paths made the repository's, and where it happens.

    An edit happens in the repository of its file, and a command in the folder that it first changes to.
    """
    first = split_commands(moment.command)[:1] if moment.command.lstrip().startswith("cd ") else []
    if first and len(first[0]) == 2:
        target = os.path.normpath(os.path.join(folder, os.path.expanduser(first[0][1])))
        folder = target if os.path.isdir(target) and find_top(target) else folder
    edits = [edit._replace(path=os.path.normpath(os.path.join(folder, edit.path))) for edit in moment.edits]
    top = find_top(os.path.dirname(edits[0].path)) if edits else None
    checkout = find_checkout(mirror, top if top and top != find_top(folder) else folder, afresh=afresh)
    inside = [(edit, path) for edit in edits if (path := make_relative(edit.path, checkout.top))]
    located = tuple(widen(edit)._replace(path=path) for edit, path in inside)
    return moment._replace(edits=located), checkout, find_place(mirror, checkout, folder)


def find_namesake(mirror: Mirror, checkout: Checkout) -> str:
    """For a repository that the server doesn't know, a project with its first commit, its folder or its last name."""
    if not checkout.name or mirror.copy.find_projects(checkout.name, checkout.root):
        return ""
    from alembic_client.projects import last_part

    def is_like(project: KnownProject) -> bool:
        if checkout.first_commit and project.get("first_commit"):
            return checkout.first_commit == project["first_commit"]
        return checkout.root in project.get("roots", ()) or last_part(project["name"]) == last_part(
            checkout.name
        )

    return next((one["name"] for one in _list_projects(mirror) if is_like(one)), "")
