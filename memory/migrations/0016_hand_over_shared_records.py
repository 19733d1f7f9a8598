"""Give stored events their kinds, and let each shared record's original give way to it."""

import unicodedata
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

MOVED_HERE = "Its original was moved here."
RESTORED = "What superseded it was undone."
HANDED_OVER = "It was shared, and the shared record stands in its place."
# By the status, since a person may have typed one of these sentences as their reason for something else.
KINDS = {
    "Edited in review.": ("edited", ["superseded"]),
    "The edit was undone.": ("edit_undone", ["retracted"]),
    "It says the same as another record.": ("repeated", ["superseded"]),
    "A newer record has overtaken it.": ("overtaken", ["superseded"]),
    "Undone.": ("undone", ["pending"]),
    RESTORED: ("restored", ["active", "approved", "pending"]),
    "It was withdrawn in the space that it was shared from.": ("taken_back", ["retracted", "superseded"]),
    MOVED_HERE: ("taken_back", ["superseded"]),
    "A program added to what the person typed. Their own words are stored beside this.": (
        "split",
        ["retracted"],
    ),
}
SAME_CLAIM = ("edited", "edit_undone", "repeated", "handed_over")
BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


def give_kinds(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The trigger that forbids this is installed again after the last migration."""
    table = " ON memory_event" if editor.connection.vendor == "postgresql" else ""
    editor.execute(f"DROP TRIGGER IF EXISTS memory_event_no_update{table}")
    events = apps.get_model("memory", "Event").objects
    for reason, (kind, statuses) in KINDS.items():
        events.filter(reason=reason, status__in=statuses).update(kind=kind)
    copies = apps.get_model("memory", "Share").objects.values("copy")
    events.filter(record__in=copies, number=0, status="approved").update(kind="received")


def hand_over(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    handovers = apps.get_model("memory", "Handover").objects
    spaces = apps.get_model("memory", "Space").objects.filter(is_private=True)
    members = {space.name: set(space.members.values_list("pk", flat=True)) for space in spaces}
    shares = apps.get_model("memory", "Share").objects.select_related("copy", "original").order_by("pk")
    # Of several copies the team's becomes the heir, and the others stand as their own spaces' records.
    for share in sorted(shares, key=lambda one: (one.copy.agent != "team", one.copy.agent in members)):
        original, copy = share.original, share.copy
        keeps_readers = copy.agent not in members or (
            original.agent in members and members[original.agent] <= members[copy.agent]
        )
        is_handover = keeps_readers and stands(original) and not hasattr(copy, "erasure")
        last = copy.events.order_by("number").last()
        if is_handover and last and last.kind == "taken_back":
            # A session that went to the copy's space and left again took the claim from that space.
            is_handover = last.reason == MOVED_HERE and original.agent != copy.agent
            if is_handover:
                status = "approved" if copy.origin in ("distilled", "proposed") else "active"
                add_event(apps, copy, status, "restored", RESTORED, share.author)
        handovers.create(original=original, copy=copy, author=share.author, is_handover=is_handover)
        if is_handover:
            add_event(apps, original, "superseded", "handed_over", HANDED_OVER, share.author)
            pass_on_uses(original, copy, original.agent in members)
    for share in handovers.filter(is_handover=True):
        heir = share.copy
        while further := handovers.filter(original=heir, is_handover=True).first():
            heir = further.copy
        last = heir.events.order_by("number").last()
        has_ended = bool(last and last.status in ("retracted", "superseded") and last.kind not in SAME_CLAIM)
        share.original.citations.update(is_outdated=has_ended)


def stands(record: Any) -> bool:
    last = record.events.order_by("number").last()
    return last.status in ("active", "approved") if last else record.origin == "written"


def add_event(apps: Apps, record: Any, status: str, kind: str, reason: str, author: str) -> None:
    record.events.create(
        number=record.events.count(),
        status=status,
        kind=kind,
        reason=reason,
        author=author,
        at=timezone.now(),
    )
    apps.get_model("memory", "CurrentStatus").objects.update_or_create(
        record=record, defaults={"status": status, "at": record.at, "recorded_at": record.recorded_at}
    )


def pass_on_uses(original: Any, copy: Any, is_private: bool) -> None:
    if is_private:
        original.exposures.filter(left_space=None).update(left_space=original.agent)
    original.exposures.update(record=copy)
    bases = original.dependants.filter(record__agent=original.agent)
    bases.filter(record__bases__source=copy).delete()
    bases.update(source=copy)


def show_names(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    """Take the characters that can't be seen out of projects' names."""
    projects = apps.get_model("memory", "Project").objects
    for project in projects.all():
        shown = (
            one for one in project.name if unicodedata.category(one) != "Cf" and one not in BLANK_LETTERS
        )
        name = " ".join("".join(shown).split())
        if name != project.name:
            if not name or projects.filter(name__iexact=name).exists():
                name = f"{name[:180] or 'project'}-{project.pk}"
            projects.filter(pk=project.pk).update(name=name)
            project.names.get_or_create(key=name.casefold())


class Migration(migrations.Migration):
    dependencies = [("memory", "0015_event_kinds_and_handovers")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop) for step in (give_kinds, hand_over, show_names)
    ]
