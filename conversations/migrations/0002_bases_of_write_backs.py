"""Give stored write-backs their bases, from what their runs and chats saw."""

from collections import defaultdict

from django.apps.registry import Apps
from django.db import migrations

from memory.core.lineage import Ancestor, choose_bases


def find_seen(apps: Apps) -> dict[int, set[int]]:
    seen = defaultdict(set)
    sightings = apps.get_model("employees", "Sighting").objects.filter(run__episode__isnull=False)
    for episode, record in sightings.values_list("run__episode", "record"):
        seen[episode].add(record)
    for chat in apps.get_model("conversations", "Conversation").objects.all():
        by_turn: dict[int | None, set[int]] = defaultdict(set)
        for shown in (chat.segments, chat.messages):
            for turn, record in shown.filter(records__isnull=False).values_list("turn", "records"):
                by_turn[turn].add(record)
        since = by_turn[None]  # The first prompt.
        for turn, episode in chat.turns.order_by("id").values_list("pk", "episode"):
            since |= by_turn[turn]
            if episode:
                seen[episode], since = since, {episode}
    return seen


def fill_bases(apps: Apps, editor: object) -> None:
    records, basis = apps.get_model("memory", "Record").objects, apps.get_model("memory", "Basis")
    bases: dict[int, set[Ancestor]] = {}
    for episode, keys in sorted(find_seen(apps).items()):
        rows = records.filter(pk__in=keys).values_list("pk", "agent", "store", "standing__status")
        seen = {Ancestor(*row[:3], row[3] in (None, "active", "approved")) for row in rows}
        inherited = {one for key in keys for one in bases.get(key, ())}
        chosen = choose_bases(seen, inherited)
        bases[episode] = {one for one in seen | inherited if one.key in chosen}
        basis.objects.bulk_create(basis(record_id=episode, source_id=key) for key in chosen)


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0001_initial"),
        ("employees", "0005_fill_skills_and_blocks"),
        ("memory", "0005_bases_and_remnants"),
    ]
    operations = [migrations.RunPython(fill_bases)]
