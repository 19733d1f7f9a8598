"""Projects that may be one repository, so that a person can merge them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from django.db.models import Max

from alembic_client.projects import Certainty, last_part, unify_host, without_host
from foundation.accounts.actors import Actor
from memory.models import Session
from memory.projects.models import Project
from memory.projects.placements import list_roots

_MAX_ALIKE = 6
"""More projects than this with one sign came from a template."""


class ProjectTwins(NamedTuple):
    older: Project
    newer: Project
    """The one to merge into: it is named after a remote, or had a session last."""
    reason: str


def list_twins(visible: Iterable[Project], actor: Actor) -> list[ProjectTwins]:
    """The pairs among a person's projects that show a sign of being one. Two first commits rule a pair out."""
    projects = {one.pk: one for one in visible}
    alike: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for key, reason, sign in _list_signs(projects, actor):
        alike[reason, sign].add(key)
    reasons: dict[tuple[int, int], str] = {}
    for (reason, _), keys in alike.items():
        for pair in combinations(sorted(keys), 2) if len(keys) <= _MAX_ALIKE else ():
            one, other = (projects[key] for key in pair)
            if len({one.first_commit, other.first_commit} - {""}) < 2 and other.pk not in one.apart_from:
                reasons.setdefault(pair, reason)
    if not reasons:
        return []
    latest = dict(Session.objects.visible_to(actor).values_list("project").annotate(Max("ended_at")))

    def newness(project: Project) -> tuple[bool, bool, float]:
        at = latest.get(project.pk)
        return "/" in project.name, unify_host(project.name) == project.name, at.timestamp() if at else 0

    ordered = ((sorted(map(projects.__getitem__, pair), key=newness), why) for pair, why in reasons.items())
    return [ProjectTwins(older, newer, why) for (older, newer), why in ordered]


def _list_signs(projects: Mapping[int, Project], actor: Actor) -> Iterator[tuple[int, str, str]]:
    """Each project's key, with a reason and the value that its twin would share. The strongest come first."""
    for key, project in projects.items():
        if project.first_commit:
            yield key, "they start at the same commit", project.first_commit
    for key, root, certainty in list_roots(actor):
        if key in projects and certainty != Certainty.GUESSED:
            yield key, "their sessions ran in the same folder", root
    bare = {last_part(one.name) for one in projects.values() if "/" not in one.name}
    for key, project in projects.items():
        yield key, "their names differ only in the host", without_host(unify_host(project.name))
        if last_part(project.name) in bare:
            yield key, "their names end the same", last_part(project.name)
