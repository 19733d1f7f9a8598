"""Keeping the side rows that give sessions and records their projects. Callers have checked who asks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial

from django.db import connection
from django.db.models import Count, F, Q
from more_itertools import map_reduce

from alembic_client.errors import Conflict
from alembic_client.projects import (
    Certainty,
    KnownFolders,
    Repository,
    is_mount,
    is_renamed,
    read_name,
    without_host,
)
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from foundation.db import any_of, exclusive, save_changes
from foundation.readings import once_per_reading
from memory.access import is_within, memory_lock, private_spaces
from memory.core.records import Draft, Store
from memory.models import Basis, Record, Session
from memory.projects.models import Placement, Project, ProjectName
from memory.provenance import changes, lineage


def find_project(name: str, space: str | None = None) -> Project | None:
    """The project that has or had this name.

    An old name leads to a project only for a space that knows the new one, since a name can be private.
    """
    key = read_name(name).casefold()
    projects = list(Project.objects.filter(names__key=key).order_by("id"))
    named = [one for one in projects if one.name.casefold() == key]
    if len(projects) == len(named) or space is None:
        return next(iter(named or projects), None)
    own = [one for one in projects if space in list_spaces_in(one)]
    known = [one for one in projects if is_known_to(space, one)]
    return next(iter(own or named or known), None)


def list_spaces_in(project: Project) -> set[str]:
    """The spaces that have a session or a record in this project."""
    sessions = project.sessions.order_by().values_list("space", flat=True).distinct()
    return {*sessions, *project.placement_set.order_by().values_list("space", flat=True).distinct()}


def is_known_to(space: str, project: Project) -> bool:
    """Whether all who can read this space can see the project's name already."""
    spaces = list_spaces_in(project)
    if space in spaces or spaces - private_spaces():
        return True
    return any(is_within(space, [other]) for other in spaces)


def find_keys(names: Iterable[str]) -> tuple[int, ...]:
    """Return the keys of the projects with these names.

    An unknown name is ignored. A name that nothing has yet is no fault.
    """
    return _find_keys(frozenset(read_name(name).casefold() for name in names))


@once_per_reading
def _find_keys(names: frozenset[str]) -> tuple[int, ...]:
    keys = any_of(names)
    with connection.cursor() as cursor:  # By hand, since every search asks.
        cursor.execute(
            f"SELECT DISTINCT project_id FROM memory_projectname WHERE key IN ({keys.sql or 'NULL'})",
            keys.params,
        )
        return tuple(sorted(key for (key,) in cursor.fetchall()))


def is_same_project(one: str, other: str) -> bool:
    return (find_keys([one]) or read_name(one).casefold()) == (
        find_keys([other]) or read_name(other).casefold()
    )


def ensure_project(name: str, space: str) -> Project | None:
    """The project that this name means in this space, made if need be. None for a blank name."""
    if not name:
        return None
    with exclusive(
        "projects"
    ):  # Held to the caller's commit, so that no merge takes the project away meanwhile.
        if (project := find_project(name, space)) is None:
            project = Project.objects.create(name=name)
            project.names.create(key=read_name(name).casefold())
        return project


def place_drafts(keyed: Sequence[tuple[int, Draft]]) -> None:
    """Give records that have just been stored their projects."""
    project_of, rows = cache(ensure_project), []
    session_of = cache(lambda space, ident: Session.objects.filter(space=space, ident=ident).first())
    for key, draft in keyed:
        place = partial(Placement, record_id=key, space=draft.space, store=draft.store)
        if draft.session and draft.store == Store.TRANSCRIPT:
            if draft.project:
                _claim_session(session_of(draft.space, draft.session), project_of(draft.project, draft.space))
        elif draft.project or (draft.session and draft.project == ""):
            rows.append(place(project=project_of(draft.project, draft.space)))
        elif draft.session and (session := session_of(draft.space, draft.session)):
            rows.append(place(project_id=session.project_id, session=session))
    Placement.objects.bulk_create(rows)


def _claim_session(session: Session | None, project: Project | None) -> None:
    if session and session.project is None:
        assign([session], project, Certainty.CHOSEN)
        session.project = project
    elif session and session.project != project:
        raise Conflict(
            f"A turn has its session's project, which is {quoted(session.project_name)}. Leave 'project' out.",
            field="project",
        )


def inherit(new: Record, old: Record) -> None:
    """Give a record the project of the one that it is made from, as a reviewer's wording, a replacement or a
    shared copy.
    """
    if placement := Placement.objects.filter(record=old).first():
        placement.record, placement.space = new, new.space
        placement.followed_session = placement.former_project = None
        placement.save()
        new.project = old.project


def choose(record: Record, project: Project | None, *, is_verdict: bool) -> None:
    """Give a record the project that a person chose. A verdict's choice can be undone."""
    placement = Placement(record=record, project=project, space=record.space, store=record.store)
    if is_verdict:
        former = Placement.objects.filter(record=record).first() or Placement()
        placement.followed_session = former.session_id is not None
        placement.former_project = None if placement.followed_session else former.project
    placement.save()
    changes.note([record.pk])
    lineage.renew_bases(Record.objects.filter(pk=record.pk))


def restore_project(record: Record) -> None:
    """Give a record back the project that it had before its verdict, unless someone has chosen another since."""
    placement = Placement.objects.filter(record=record).exclude(followed_session=None).first()
    if placement is None:
        return
    placement.project = placement.former_project
    if placement.followed_session:
        placement.session = Session.objects.filter(space=record.space, ident=record.session).first()
        placement.project = placement.session.project if placement.session else None
    placement.followed_session = placement.former_project = None
    placement.save()
    changes.note([record.pk])
    lineage.renew_bases(Record.objects.filter(pk=record.pk))


def assign(
    sessions: Collection[Session], project: Project | None, certainty: Certainty, **facts: str
) -> None:
    """Give sessions a project. What was made from them follows, unless a person has chosen its project.

    What was shared from them follows only better evidence, and only to a project that its space knows.
    """
    changed = any_of(one.pk for one in sessions if one.project_id != (project and project.pk))
    Session.objects.filter(pk__in=any_of(one.pk for one in sessions)).update(
        project=project, certainty=certainty, **facts
    )
    placements = Placement.objects.filter(session__in=changed)
    if spaces := set(placements.values_list("space", flat=True)):  # A new session has none.
        is_shared = Q(record__shared_from__is_copy=True) | ~Q(space=F("session__space"))
        placements.exclude(pk__in=placements.filter(is_shared)).update(project=project)
        for space in spaces:
            if project and certainty != Certainty.CHOSEN and is_known_to(space, project):
                placements.filter(space=space).update(project=project)
        changes.note(placements.values_list("pk", flat=True))
    changes.note_projects()
    if not Basis.objects.exists():
        return
    turns = Q(
        space__in={one.space for one in sessions},
        session__in=Session.objects.filter(pk__in=changed).values("ident"),
    )
    lineage.renew_bases(Record.objects.filter(turns))
    lineage.renew_bases(Record.objects.filter(placement__session__in=changed))


def improve(space: str, found: Mapping[str, Repository]) -> None:
    """Give these sessions, by their ids, the projects that are more certain than those they have."""
    sessions = Session.objects.filter(space=space, ident__in=any_of(found), is_erased=False).only(
        "space", "ident", "project", "certainty"
    )

    def is_improved(session: Session) -> bool:
        repository = found[session.ident]
        if repository.certainty > session.certainty:
            return True
        has_empty_guess = session.project_id is None and session.certainty == Certainty.GUESSED
        return has_empty_guess and bool(repository.name)

    better = [one for one in sessions if is_improved(one)]
    for repository, same in map_reduce(better, lambda one: found[one.ident]).items():
        assign(same, _ensure_repository(repository, space), repository.certainty, root=repository.root)
    for repository in {one for one in found.values() if one.first_commit}:
        project = find_project(repository.name, space)
        if project and not project.first_commit and space in list_spaces_in(project):
            save_changes(project, first_commit=repository.first_commit)
            changes.note_projects()


def _ensure_repository(clone: Repository, space: str) -> Project | None:
    """A clone's project, also if its repository was renamed, moved, or cloned through an alias."""
    if not clone.first_commit or find_project(clone.name, space):
        return ensure_project(clone.name, space)
    for project in Project.objects.filter(first_commit=clone.first_commit).exclude(name="").order_by("id"):
        roots = (
            project.sessions.filter(space=space)
            .exclude(certainty=Certainty.GUESSED)
            .values_list("root", flat=True)
        )
        if is_renamed(clone, project.name, project.first_commit, set(roots)) and is_known_to(space, project):
            # Only if all who see the project may learn the new name.
            if all(is_within(other, [space]) for other in list_spaces_in(project)):
                project.names.get_or_create(key=clone.name.casefold())
                if (
                    without_host(clone.name) != without_host(project.name)
                    and clone.certainty == Certainty.REMOTE
                ):
                    save_changes(project, name=clone.name)
            return project
    new = ensure_project(clone.name, space)
    if new and not new.first_commit:  # For the other sessions of this import.
        save_changes(new, first_commit=clone.first_commit)
    return new


def list_roots(actor: Actor) -> list[tuple[int, str, int]]:
    """The main folders in which the sessions that this person may read ran, with their project and certainty."""
    sessions = Session.objects.visible_to(actor).exclude(root="").exclude(project=None)
    rows = sessions.exclude(certainty=Certainty.CHOSEN).values_list("project", "root", "certainty").distinct()
    return [(project, root, certainty) for project, root, certainty in rows if not is_mount(root)]


def load_known(space: str | None) -> KnownFolders:
    """Load the folders' projects from the open spaces' sessions, and then from this space's, which take
    precedence.

    With None, load them from all spaces.
    """
    closed = private_spaces() - {space} if space else ()
    sessions = Session.objects.exclude(space__in=any_of(closed)).exclude(folder="")
    rows = sessions.values_list("space", "folder", "project__name", "root", "certainty").distinct()
    return KnownFolders(
        (
            (folder, Repository(name or "", root, Certainty(certainty)))
            for _, folder, name, root, certainty in sorted(rows, key=lambda row: (row[0] == space, str(row)))
        ),
        dict(
            ProjectName.objects.filter(project__in=sessions.values("project")).values_list(
                "key", "project__name"
            )
        ),
    )


def find_guess(root: str, actor: Actor) -> str:
    """The guessed project of the sessions that ran in this repository's folder, which may not be its true name."""
    sessions = Session.objects.visible_to(actor).filter(root=root, certainty=Certainty.GUESSED)
    return (root and not is_mount(root) and sessions.values_list("project__name", flat=True).first()) or ""


def guess_again(space: str) -> None:
    """Guess the projects of a space's sessions again, so that the order in which they arrive doesn't matter."""
    guess = cache(load_known(space).guess)
    guessed = Session.objects.filter(space=space, certainty=Certainty.GUESSED).exclude(folder="")
    rows = guessed.values_list("folder", "project__name").distinct()
    for folder in {
        folder for folder, name in rows if guess(folder).name.casefold() != (name or "").casefold()
    }:
        if (found := guess(folder)).name:  # With no project, its claims would come to be true everywhere.
            assign(
                list(guessed.filter(folder=folder)),
                ensure_project(found.name, space),
                found.certainty,
                root=found.root,
            )


def forget_unused() -> None:
    """Delete the projects that an erasure has left unused, since a name may say much.

    A project that a person renamed or merged is kept for imports.
    """
    with memory_lock():
        erased = Placement.objects.filter(record__erasure__isnull=False)
        erased.filter(session__is_erased=True).update(project=None)
        erased.exclude(former_project=None).update(former_project=None)
        unused = Project.objects.filter(sessions=None, placement=None, former_placements=None)
        unused.alias(count=Count("names")).filter(count=1).delete()
        changes.note_projects()
