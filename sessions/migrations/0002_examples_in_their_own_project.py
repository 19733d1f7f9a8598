"""The demo's examples were true everywhere, or in any repository named harbour. Give them a project of their own."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Count, Q

PROJECT = "example.invalid/harbour"
SPACE, AUTHOR = "example", "example data"
EMPLOYEES = ("example-release-manager", "example-support-writer")


def place_examples(apps: Apps, editor: object) -> None:
    sessions = apps.get_model("memory", "Session").objects.filter(is_example=True, is_erased=False)
    records = apps.get_model("memory", "Record").objects.filter(erasure=None).exclude(store="transcript")
    placements = apps.get_model("memory", "Placement").objects
    projects = apps.get_model("memory", "Project").objects

    is_example = Q(agent=SPACE, author=AUTHOR) | Q(placement__session__in=sessions)
    is_example |= Q(agent__in=EMPLOYEES, origin__in=["observed", "proposed"])
    for slug in EMPLOYEES:
        is_example |= Q(agent=SPACE, origin="proposed", author__startswith=slug)
    examples = list(records.filter(is_example))
    if not (examples or sessions.exists()):
        return
    idents = {one.ident for one in examples if one.agent == SPACE}
    for replacement in records.filter(agent=SPACE, data__has_key="supersedes").order_by("id"):
        if replacement.data["supersedes"] in idents:
            idents.add(replacement.ident)
            examples.append(replacement)

    project = projects.filter(names__key=PROJECT).first() or projects.create(name=PROJECT)
    project.names.get_or_create(key=PROJECT)
    sessions.update(repository=project, certainty=3, root="")
    for record in examples:
        placements.update_or_create(
            record=record, defaults={"project": project, "agent": record.agent, "store": record.store}
        )
    left = projects.alias(count=Count("names")).filter(name="harbour", count=1, sessions=None, placement=None)
    left.filter(former_placements=None).delete()


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0001_initial"), ("memory", "0017_shares")]
    operations = [migrations.RunPython(place_examples, migrations.RunPython.noop)]
