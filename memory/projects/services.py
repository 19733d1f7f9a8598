"""Listing, renaming and merging projects, and choosing a session's or a record's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NotRequired

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from typing_extensions import TypedDict

from alembic_client.errors import Conflict, Invalid, NotFound
from alembic_client.projects import Certainty, check_project, last_part, read_name
from alembic_client.text import quoted, suggest
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import save_changes
from foundation.readings import once_per_reading
from memory.access import closed_spaces, memory_lock, private_spaces
from memory.core.records import Store
from memory.models import Record, Session
from memory.projects import placements
from memory.projects.models import Project
from memory.projects.twins import ProjectTwins, list_twins
from memory.provenance import changes
from memory.queries import get_record


class ProjectOut(TypedDict):
    name: str
    folders: list[str]
    sessions: int
    may_be_part_of: NotRequired[list[str]]
    """Projects that seem to be the same repository."""


def list_projects(actor: Actor) -> QuerySet[Project]:
    """Return the projects in which this person can read something.

    A name from a private space is private too.
    """
    sessions = Session.objects.visible_to(actor).filter(project=OuterRef("pk"))
    records = Record.objects.visible_to(actor).filter(placement__project=OuterRef("pk"))
    return Project.objects.filter(Q(Exists(sessions)) | Q(Exists(records))).order_by("name")


@once_per_reading
def list_names(actor: Actor) -> list[str]:
    return list(list_projects(actor).values_list("name", flat=True))


def count_guessed(actor: Actor) -> int:
    """The sessions whose project is known only from their folder."""
    return Session.objects.visible_to(actor).filter(certainty=Certainty.GUESSED).exclude(project=None).count()


def describe_projects(projects: Sequence[Project], actor: Actor) -> list[ProjectOut]:
    sessions = Session.objects.visible_to(actor).filter(project__in=projects)
    rows = sessions.values_list("project", "folder").annotate(count=Count("pk"))
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for project, folder, count in rows:
        counts[project][folder] = count
    described: dict[int, ProjectOut] = {
        one.pk: {
            "name": one.name,
            "folders": sorted(filter(None, counts[one.pk])),
            "sessions": counts[one.pk].total(),
        }
        for one in projects
    }
    for older, newer, _ in find_twins(actor):
        if older.pk in described:
            described[older.pk].setdefault("may_be_part_of", []).append(newer.name)
    return list(described.values())


@once_per_reading
def find_twins(actor: Actor) -> list[ProjectTwins]:
    return list_twins(list_projects(actor), actor)


def get_project(name: str, actor: Actor) -> Project:
    """The project that has this name, or else one that had it, among those that this person can see."""
    found = list(list_projects(actor).filter(pk__in=placements.find_keys([name])))
    if not found:
        advice = suggest(name, list_names(actor)) or " `alembic project list` names them."
        raise NotFound(f"There is no project {quoted(name)}.{advice}")
    return min(found, key=lambda one: one.name.casefold() != read_name(name).casefold())


def follow_merges(key: int, actor: Actor) -> Project:
    """The project of this key or, if this person has nothing left in it, the one that it was merged into."""
    seen = set()
    project = Project.objects.filter(pk=key).first()
    while project and project.pk not in seen:
        if list_projects(actor).filter(pk=project.pk).exists():
            return project
        seen.add(project.pk)
        project = project.merged_into
    raise NotFound("There is no such project.")


def rename_project(*, actor: Actor, name: str, to: str) -> Project:
    """Rename a project. If it is private, the spaces that this person can't read keep the name that they know."""
    actor.require(Role.MEMBER, "rename projects")
    with memory_lock():
        project, to = get_project(name, actor), check_project(to, "to")
        others = Project.objects.filter(names__key=to.casefold()).exclude(pk=project.pk)
        visible = list_projects(actor)
        if any(one.name.casefold() == to.casefold() or visible.contains(one) for one in others):
            raise Conflict(
                f"The name {quoted(to)} is taken. If you see that project, you can merge them.", field="to"
            )
        spaces = placements.list_spaces_in(project)
        unread = spaces & closed_spaces(actor)
        if unread and spaces <= private_spaces() and to.casefold() != project.name.casefold():
            renamed = Project.objects.create(name=to)
            _absorb(project, renamed, spaces - unread)
            project = renamed
        project.names.get_or_create(key=to.casefold())
        save_changes(project, name=to)
        changes.note_projects()
    return project


def merge_projects(*, actor: Actor, name: str, into: str) -> Project:
    """Merge two projects. It is safe to repeat, since the first name then leads to the second project.

    A name that only private spaces know is shown to others only where it is plainly their own repository's.
    Otherwise the result keeps the name that they know.
    """
    actor.require(Role.MEMBER, "merge projects")
    with memory_lock():
        gone, kept = get_project(name, actor), get_project(into, actor)
        if gone == kept:
            return kept
        closed = closed_spaces(actor)
        if _list_strangers(gone, kept) - closed and not _are_twins(gone, kept, actor):
            gone, kept = kept, gone
            if _list_strangers(gone, kept) - closed:
                raise Conflict(
                    "Each name is known only in private spaces, and this would show one to others. "
                    "If they may know it, rename one to end as the other does, and merge again.",
                    field="into",
                )
        _absorb(gone, kept, placements.list_spaces_in(gone) - closed)
        if rest := placements.list_spaces_in(gone) - _list_strangers(gone, kept):
            _absorb(gone, kept, rest)
    return kept


def keep_apart(*, actor: Actor, name: str, other: str) -> Project:
    """Note that two projects are two repositories, so that their merge is no longer offered."""
    actor.require(Role.MEMBER, "keep projects apart")
    with memory_lock():
        pair = get_project(name, actor), get_project(other, actor)
        for one, second in (pair, pair[::-1]):
            save_changes(one, apart_from=sorted({*one.apart_from, second.pk}))
    return pair[0]


def _list_strangers(project: Project, other: Project) -> set[str]:
    """The spaces in a project that don't know the other's name."""
    return {space for space in placements.list_spaces_in(project) if not placements.is_known_to(space, other)}


def _are_twins(one: Project, other: Project, actor: Actor) -> bool:
    is_offered = any({one, other} == {older, newer} for older, newer, _ in find_twins(actor))
    return is_offered or last_part(one.name) == last_part(other.name)


def describe_merge(name: str, into: str, kept: Project) -> str:
    if kept.name.casefold() == read_name(name).casefold() != read_name(into).casefold():
        return (
            f"They are one project now. It is called {kept.name}, since only private spaces know the name {into}. "
            "Rename it if everyone should."
        )
    return f"{name} is now part of {kept.name}."


def _absorb(gone: Project, kept: Project, spaces: Collection[str]) -> None:
    """Move what these spaces have from one project to another, which also gains its names."""
    has_strangers = bool(_list_strangers(kept, gone))
    gone.sessions.filter(space__in=spaces).update(project=kept)
    gone.placement_set.filter(space__in=spaces).update(project=kept)
    gone.former_placements.filter(space__in=spaces).update(former_project=kept)
    for name in gone.names.all():
        kept.names.get_or_create(key=name.key, defaults={"is_private": name.is_private or has_strangers})
    save_changes(gone, merged_into_id=kept.pk)
    save_changes(kept, first_commit=kept.first_commit or gone.first_commit)
    changes.note_all()
    if not placements.list_spaces_in(gone):
        gone.former_placements.update(former_project=kept)
        gone.names.all().delete()
        save_changes(gone, name="", first_commit="")


def set_session_project(*, actor: Actor, session: Session, project: str) -> None:
    """Set a session's project. A blank name makes it true everywhere, and no later import changes the choice."""
    actor.require(Role.MEMBER, "set a session's project")
    with memory_lock():
        session.refresh_from_db()
        placements.assign([session], _choose_project(project, session.space, actor), Certainty.CHOSEN)
    session.refresh_from_db()


def set_record_project(
    *, actor: Actor, space: str, ident: str, project: str, is_verdict: bool = False
) -> Record:
    """Set a record's project. A blank name makes it true everywhere."""
    actor.require(Role.MEMBER, "set a record's project")
    with memory_lock():
        record = get_record(space, ident, actor)
        if record.session and record.store == Store.TRANSCRIPT:
            raise Invalid("A turn has its session's project. Set that instead.", field="project")
        placements.choose(record, _choose_project(project, space, actor), is_verdict=is_verdict)
    return get_record(space, ident, actor)


def _choose_project(name: str, space: str, actor: Actor) -> Project | None:
    """The project that a person chose for something in this space, unless that would show a private name."""
    project = placements.ensure_project(name and check_project(name), space)
    if project and list_projects(actor).contains(project) and not placements.is_known_to(space, project):
        raise Conflict(
            f"The name {quoted(project.name)} is known only in private spaces, and this would show it to all "
            f"who can read {quoted(space)}. If they should know it, share one of its records there first.",
            field="project",
        )
    return project
