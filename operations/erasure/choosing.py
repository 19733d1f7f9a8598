"""The choice that an erasure needs before it takes records that were shared or approved."""

from collections.abc import Sequence

from alembic_client.errors import Conflict, Invalid
from alembic_client.text import counted, quoted, shorten
from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.erasure.reach import SharedChoice
from memory.models import Record

_NAMED = 10


class ChoiceNeeded(Conflict):
    """An erasure would take shared or approved records, and nobody has said whether it should."""

    def __init__(self, records: Sequence[Record], actor: Actor) -> None:
        self.total = len(records)
        self.records = list_readable(records, actor)
        names = [
            f"{one.space}'s {one.ident}, {quoted(shorten(one.text, 60))}" for one in self.records[:_NAMED]
        ]
        if more := self.total - len(names):
            names.append(f"{more:,} not named here")
        flags = "--keep-shared or --with-shared" if actor.is_command_line else "keep_shared or with_shared"
        super().__init__(
            f"This would take {counted(self.total, 'shared or approved record')}: {'; '.join(names)}. "
            f"Nothing was erased. Give {flags}.",
            field="shared",
        )
        self.reasons = {"shared": "Choose what becomes of the records listed above. Nothing was erased."}

    def details(self) -> dict[str, object]:
        listed = [{"agent": one.space, "id": one.ident, "text": one.text} for one in self.records]
        return {"shared": listed, "shared_total": self.total}


def list_readable(records: Sequence[Record], actor: Actor) -> list[Record]:
    """Return those of the records that this person may read. They may have left a space that they shared to."""
    readable = Record.objects.visible_to(actor).with_status()
    return list(readable.filter(pk__in=any_of(one.pk for one in records)).order_by("id"))


def read_choice(keep_shared: bool, with_shared: bool) -> SharedChoice | None:
    """Return the choice that a command's flags or a request's fields make."""
    if keep_shared and with_shared:
        raise Invalid("The shared records can be kept or erased, but not both. Choose one.")
    if keep_shared:
        return SharedChoice.KEEP
    return SharedChoice.ERASE if with_shared else None
