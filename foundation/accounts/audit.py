"""The audit log: who did what to people, access, money and settings."""

import csv
import io
from datetime import UTC, date, datetime, time
from typing import Literal, get_args

from django.db.models import QuerySet
from typing_extensions import TypedDict

from alembic_client.errors import Invalid
from alembic_client.text import clean, quoted, shorten
from alembic_client.times import format_time
from foundation.accounts.actors import Actor
from foundation.accounts.models import AuditEntry, Role

Area = Literal[
    "sign-in",
    "person",
    "token",
    "space",
    "share",
    "erasure",
    "budget",
    "connector",
    "webhook",
    "schedule",
    "setting",
]
AREAS: tuple[str, ...] = get_args(Area)


class AuditOut(TypedDict):
    at: str
    actor: str
    action: str
    subject: str


def note(actor: str, area: Area, verb: str, subject: str = "") -> None:
    """Add an entry, in the transaction of the change. The subject can never be erased, so give it nobody's words."""
    AuditEntry.objects.create(actor=actor, action=f"{area}.{verb}", subject=shorten(clean(subject), 300))


def list_entries(
    actor: Actor,
    *,
    by: str = "",
    action: str = "",
    about: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEntry]:
    """The entries, newest first. `action` is an area or a whole action, and both days count."""
    actor.require(Role.ADMIN, "read the audit log")
    if action and action.partition(".")[0] not in AREAS:
        raise Invalid(
            f"There is no action {quoted(action)}. The areas are {', '.join(AREAS)}.", field="action"
        )
    wanted = {
        "actor__iexact": clean(by),
        "action" if "." in action else "action__startswith": clean(action),
        "subject__icontains": clean(about),
        "at__gte": since and datetime.combine(since, time.min, UTC),
        "at__lte": until and datetime.combine(until, time.max, UTC),
    }
    return AuditEntry.objects.filter(**{key: one for key, one in wanted.items() if one}).order_by(
        "-at", "-id"
    )


def entry_out(entry: AuditEntry) -> AuditOut:
    return {
        "at": format_time(entry.at),
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
    }


def write_csv(entries: QuerySet[AuditEntry]) -> str:
    """The entries for a spreadsheet, which takes no cell for a formula."""
    out = io.StringIO()
    table = csv.writer(out)
    table.writerow(AuditOut.__annotations__)
    for at, *cells in entries.values_list("at", "actor", "action", "subject"):
        table.writerow(
            [format_time(at), *(f"'{one}" if one.startswith(tuple("=+-@")) else one for one in cells)]
        )
    return out.getvalue()
