"""Which projects a folder or a file is in, by what the laptop's copy knows. No repository's name leaves the laptop."""

import os
from typing import NamedTuple

from alembic_client.answers import Place
from alembic_client.cues.commands import split_commands
from alembic_client.cues.moments import Moment, widen
from alembic_client.sync import Mirror


class Checkout(NamedTuple):
    top: str
    """The folder that its paths are relative to."""
    name: str
    root: str
    """Its repository's main folder, by which the server may know sessions whose remote it never learnt."""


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
    checkout = Checkout(top if found and top else folder, named.name, clean(named.root))
    mirror.diary.note_repository(folder, stamp, checkout)
    return checkout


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
    """For a repository that the server doesn't know, a project whose name ends the same."""
    if not checkout.name or mirror.copy.find_projects(checkout.name, checkout.root):
        return ""
    ending = checkout.name.rpartition("/")[2].casefold()
    names = (str(one["name"]) for one in mirror.copy.read_meta("projects", []))
    return next((name for name in names if name.rpartition("/")[2].casefold() == ending), "")
