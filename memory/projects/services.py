"""Listing, renaming and merging projects, and choosing a session's or a record's."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from typing_extensions import TypedDict

from foundation.accounts.actors import ANYONE, Actor
from foundation.accounts.models import Role
from foundation.core.errors import Conflict, Invalid, NotFound
from foundation.core.text import quoted, suggest
from foundation.db import save_changes
from memory import lineage, storage
from memory.access import memory_lock
from memory.core.projects import Certainty, check_project
from memory.core.records import Store
from memory.models import Record, Session
from memory.projects import placing
from memory.projects.models import Placement, Project
from memory.reading import get_record


class ProjectOut(TypedDict):
    name: str
    folders: list[str]
    sessions: int


def list_projects(actor: Actor = ANYONE) -> QuerySet[Project]:
    """Those in which this person can read something. A name from a private space is private too."""
    sessions = Session.objects.visible_to(actor).filter(repository=OuterRef("pk"))
    records = Record.objects.visible_to(actor).filter(placement__project=OuterRef("pk"))
    return Project.objects.filter(Q(Exists(sessions)) | Q(Exists(records))).order_by("name")


def list_names(actor: Actor) -> list[str]:
    return list(list_projects(actor).values_list("name", flat=True))


def count_guessed(actor: Actor) -> int:
    """The sessions whose project is known only from their folder."""
    return (
        Session.objects.visible_to(actor).filter(certainty=Certainty.GUESSED).exclude(repository=None).count()
    )


def describe_projects(projects: Sequence[Project], actor: Actor) -> list[ProjectOut]:
    sessions = Session.objects.visible_to(actor).filter(repository__in=projects)
    rows = sessions.values_list("repository", "project").annotate(count=Count("pk"))
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for project, folder, count in rows:
        counts[project][folder] = count
    return [
        {
            "name": one.name,
            "folders": sorted(filter(None, counts[one.pk])),
            "sessions": counts[one.pk].total(),
        }
        for one in projects
    ]


def get_project(name: str, actor: Actor = ANYONE) -> Project:
    project = list_projects(actor).filter(pk__in=placing.find_keys([name])).first()
    if project is None:
        advice = suggest(name, list_names(actor)) or " `alembic project list` names them."
        raise NotFound(f"There is no project {quoted(name)}.{advice}")
    return project


def rename_project(*, actor: Actor, name: str, to: str) -> Project:
    actor.require(Role.MEMBER, "rename projects")
    with memory_lock():
        project, to = get_project(name, actor), check_project(to, "to")
        if (other := placing.find_project(to)) and other != project:
            raise Conflict(
                f"The name {quoted(to)} is taken. If you see that project, you can merge them.", field="to"
            )
        project.names.get_or_create(key=to.casefold())
        save_changes(project, name=to)
    return project


def merge_projects(*, actor: Actor, name: str, into: str) -> Project:
    """Safe to repeat, since the first name then leads to the second project."""
    actor.require(Role.MEMBER, "merge projects")
    with memory_lock():
        gone, kept = get_project(name, actor), get_project(into, actor)
        public = list_projects(ANYONE).filter(pk__in=(gone.pk, kept.pk))
        if gone in public and kept not in public:
            raise Conflict(
                f"The name {quoted(kept.name)} is known only in private spaces, and this would show it to everyone. "
                f"Merge that project into {quoted(gone.name)} instead. You can rename the result.",
                field="into",
            )
        if gone != kept:
            _absorb(gone, kept)
    return kept


def _absorb(gone: Project, kept: Project) -> None:
    gone.sessions.update(repository=kept)
    gone.placement_set.update(project=kept)
    gone.names.update(project=kept)
    gone.delete()


def set_session_project(*, actor: Actor, session: Session, project: str) -> None:
    """A blank name makes it true everywhere. No later import changes what a person chose."""
    actor.require(Role.MEMBER, "set a session's project")
    with storage.writing_to(session.agent):
        session.refresh_from_db()
        placing.assign(
            [session], placing.ensure_project(project and check_project(project)), Certainty.CHOSEN
        )
    session.refresh_from_db()


def set_record_project(*, actor: Actor, agent: str, ident: str, project: str) -> Record:
    """A blank name makes it true everywhere. The copies that were shared from it follow."""
    actor.require(Role.MEMBER, "set a record's project")
    with storage.writing_to(agent):
        record = get_record(agent, ident, actor)
        if record.session and record.store == Store.TRANSCRIPT:
            raise Invalid("A turn has its session's project. Set that instead.", field="project")
        chosen = placing.ensure_project(project and check_project(project))
        records = Record.objects.visible_to(actor).filter(Q(pk=record.pk) | Q(share__original=record))
        for one in records:
            Placement(record=one, project=chosen, agent=one.agent, store=one.store).save()
        lineage.renew_bases(records)
    return get_record(agent, ident, actor)
