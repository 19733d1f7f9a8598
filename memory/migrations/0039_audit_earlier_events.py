"""Begin the audit log with what the other histories already tell."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import migrations
from django.db.models import Count, F, Min
from django.db.models.functions import TruncDate

UNKNOWN = "not recorded"
Entry = tuple[datetime, str, str, str]


def read_people(apps: Any) -> Iterator[Entry]:
    for user in apps.get_model("accounts", "User").objects.all():
        yield user.created_at, UNKNOWN, "person.added", user.name
    for link in apps.get_model("accounts", "RenewedLink").objects.select_related("user"):
        yield link.at, link.author, "person.link-made", link.user.name
    for token in apps.get_model("accounts", "Token").objects.select_related("user"):
        name, maker = f"token {token.pk} of {token.user.name}", next(iter(token.makers), UNKNOWN)
        yield token.created_at, maker, "token.created", f"{name}, with the scope {token.scope}"
        if token.revoked_at:
            yield token.revoked_at, UNKNOWN, "token.revoked", name
    for budget in apps.get_model("gateway", "Budget").objects.all():
        cap = "no cap of its own" if budget.monthly_usd is None else f"${budget.monthly_usd:,.2f} a month"
        yield budget.set_at, budget.author, "budget.set", f"everything: {cap}"


def read_memory(apps: Any) -> Iterator[Entry]:
    for event in apps.get_model("memory", "SpaceEvent").objects.select_related("space"):
        author = "command line" if event.text.startswith("command line ") else event.text.split()[0]
        yield event.at, author, "space.changed", f"{event.space.name}: {event.text}"
    shares = apps.get_model("memory", "Share").objects.filter(is_copy=True).exclude(author="")
    for at, author, store, source, target in shares.values_list(
        "copy__recorded_at", "author", "copy__store", "original__space", "copy__space"
    ):
        yield at, author, "share.record", f"a {store} record, from {source} to {target}"
    for model, action, way, places in (
        ("Erasure", "erasure.ordered", "in {}", (F("record__space"),)),
        ("Move", "share.session", "from {} to {}", (F("source"), F("target"))),
    ):
        days = (
            apps.get_model("memory", model).objects.order_by().values_list(TruncDate("at"), "author", *places)
        )
        for _, author, *spaces, first, count in days.annotate(Min("at"), Count("pk")):
            records = "1 record" if count == 1 else f"{count:,} records"
            yield first, author, action, f"{records} {way.format(*spaces)}, on that day"


def fill(apps: Any, _: Any) -> None:
    model = apps.get_model("accounts", "AuditEntry")
    if not model.objects.exists():
        model.objects.bulk_create(
            model(at=at, actor=actor, action=action, subject=subject[:300])
            for at, actor, action, subject in sorted([*read_people(apps), *read_memory(apps)])
        )


class Migration(migrations.Migration):
    dependencies = [("accounts", "0009_audit_log"), ("gateway", "0006_budget"), ("memory", "0038_retention")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
