"""Give stored sessions projects from their folders, and their claims and reviewers' wordings the same."""

import re

from django.apps.registry import Apps
from django.db import migrations

from memory.core.projects import KnownFolders, Repository, read_name

_PLACE_CLAIMS = """
    INSERT INTO memory_placement (record_id, project_id, session_id, agent, store)
    SELECT claim.id, its.repository_id, its.id, claim.agent, claim.store
    FROM memory_record AS claim JOIN memory_session AS its ON its.agent = claim.agent AND its.ident = claim.session
    WHERE claim.origin = 'distilled'
"""


def guess_projects(apps: Apps, editor: object) -> None:
    sessions = apps.get_model("memory", "Session").objects.exclude(project="")
    names, projects = (
        apps.get_model("memory", "ProjectName").objects,
        apps.get_model("memory", "Project").objects,
    )
    folders = sorted(set(sessions.values_list("project", flat=True)))
    known = KnownFolders((folder, Repository()) for folder in folders)
    for folder in folders:
        if (found := known.guess(folder)).name:
            key = read_name(found.name).casefold()
            name = names.filter(key=key).first() or names.create(
                key=key, project=projects.create(name=found.name)
            )
            sessions.filter(project=folder).update(repository=name.project_id, root=found.root)


def place_wordings(apps: Apps, editor: object) -> None:
    """Oldest first, since a replacement may have been replaced."""
    records, placements = (
        apps.get_model("memory", "Record").objects,
        apps.get_model("memory", "Placement").objects,
    )
    written = records.filter(origin="written", data__has_key="supersedes").exclude(store="transcript")
    for new in written.order_by("id").iterator():
        if old := placements.filter(record__agent=new.agent, record__ident=new.data["supersedes"]).first():
            placements.create(
                record=new,
                project_id=old.project_id,
                session_id=old.session_id,
                agent=new.agent,
                store=new.store,
            )


def confine_jobs(apps: Apps, editor: object) -> None:
    """So that they close with their space, if an admin makes it private."""
    sessions, ties = apps.get_model("memory", "Session").objects, apps.get_model("memory", "JobSpace").objects
    spaces = dict(sessions.values_list("pk", "agent"))
    for job in (
        apps.get_model("jobs", "Job")
        .objects.filter(kind__in=["sessions.distill", "erasure.purge"])
        .iterator(20)
    ):
        named = re.findall(r"^Erase (\S+)'s ", job.title)
        for space in {
            *named,
            *(
                spaces[key]
                for key in job.params.get("sessions", ())
                if job.kind != "erasure.purge" and key in spaces
            ),
        }:
            ties.create(job=job, space=space)


class Migration(migrations.Migration):
    dependencies = [("memory", "0008_spaces_and_projects")]
    operations = [
        migrations.RunPython(guess_projects),
        migrations.RunSQL(_PLACE_CLAIMS),
        migrations.RunPython(place_wordings),
        migrations.RunPython(confine_jobs),
    ]
