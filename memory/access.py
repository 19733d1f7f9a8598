"""The one door for reads. A query for anything that holds people's words starts with `visible_to(actor)`."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from difflib import get_close_matches
from typing import Self, TypeVar

from django.db import connection
from django.db.models import BooleanField, Count, Model, Q, QuerySet

from alembic_client.errors import Forbidden, Invalid
from alembic_client.names import check_name
from alembic_client.text import quoted
from foundation.accounts.actors import ANYONE, Actor
from foundation.db import Sql, any_of, exclusive
from foundation.jobs.models import Job
from foundation.readings import once_per_reading
from memory.spaces.models import JobSpace, Space

M = TypeVar("M", bound=Model)

_CLOSED = """
    SELECT name FROM memory_space WHERE is_private AND %s > (
        SELECT count(*) FROM memory_space_members WHERE space_id = memory_space.id AND user_id IN ({people})
    )
"""
# A write-back or an unapproved proposal is also made from its bases, of which one is in each of its ancestors' spaces.
_MADE_FROM = """
    {agent} IN {spaces} OR ({origin} IN ('observed', 'proposed') AND EXISTS (
        SELECT 1 FROM memory_basis AS basis JOIN memory_record AS ancestor ON ancestor.id = basis.source_id
        WHERE basis.record_id = {id} AND ancestor.agent IN {spaces}
    ) AND NOT EXISTS (SELECT 1 FROM memory_standing WHERE record_id = {id} AND status = 'approved'))
"""
_SEEN = _MADE_FROM.format(agent="seen.agent", origin="seen.origin", id="seen.id", spaces="{spaces}")
_SAW = f"""EXISTS (
    SELECT 1 FROM memory_exposure AS shown JOIN memory_record AS seen ON seen.id = shown.record_id
    WHERE shown.VIEWERS AND (shown.left_space IN {{spaces}} OR {_SEEN})
)"""


def memory_lock() -> AbstractContextManager[None]:
    """A transaction in which nobody else changes memory. One serves every space, since shares and moves span them."""
    return exclusive("memory")


@once_per_reading
def closed_spaces(actor: Actor) -> frozenset[str]:
    """Return the spaces that this person can't read.

    They are the private spaces of which this person is no member, and this is the only rule of access.
    The answer is kept only while one page is read, so a change holds from the next request.
    """
    own = 0 if actor.is_borrowed or not actor.is_active else actor.user_id or 0
    people = [*actor.company] if actor.is_command_line else [*{own, *actor.company}]
    if not people:
        return frozenset()
    with connection.cursor() as cursor:
        cursor.execute(_CLOSED.format(people=", ".join(["%s"] * len(people))), [len(people), *people])
        return frozenset(name for (name,) in cursor.fetchall())


def private_spaces() -> frozenset[str]:
    return closed_spaces(ANYONE)


def require_writable(actor: Actor, space: str, field: str = "agent") -> str:
    """Return the space's name if this person may write to it.

    Nobody writes where they can't read. Nor does a slip of the fingers send private text to an open space.
    """
    check_name(space, field=field)
    if space in (closed := closed_spaces(actor)):
        advice = (
            "Use a token that you made yourself."
            if actor.is_borrowed
            else "Ask one of its members to add you."
        )
        raise Forbidden(f"The space {quoted(space)} is private. {advice}", field=field)
    private = private_spaces()
    if space not in private:
        near = [name for name in private if name.casefold() == space.casefold()]
        if not (actor.is_command_line or near) and (own := private - closed):
            near = get_close_matches(space, own, cutoff=0.85)
        if (near or space.endswith("-private")) and not _exists(space):
            advice = f"Did you mean {quoted(near[0])}? If not, create" if near else "Create"
            raise Invalid(f"There is no space {quoted(space)}. {advice} it first.", field=field)
    return space


def _exists(space: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM memory_tally WHERE agent = %s UNION SELECT 1 FROM memory_space WHERE name = %s",
            [space] * 2,
        )
        return bool(cursor.fetchone())


def find_narrowest(spaces: Iterable[str]) -> str | None:
    """Return whichever of these spaces is private and has the fewest members."""
    private = Space.objects.filter(name__in=any_of(spaces), is_private=True).alias(size=Count("members"))
    return private.order_by("size", "name").values_list("name", flat=True).first()


def is_within(space: str, others: Iterable[str]) -> bool:
    """Whether all who can read this space can read those too."""
    private = Space.objects.filter(name__in=any_of({space, *others}), is_private=True).prefetch_related(
        "members"
    )
    members = {one.name: set(one.members.all()) for one in private}
    return all(space in members and members[space] <= theirs for theirs in members.values())


def confine(job: Job, spaces: Iterable[str]) -> None:
    JobSpace.objects.bulk_create(
        (JobSpace(job=job, space=name) for name in set(spaces)), ignore_conflicts=True
    )


def list_confined(actor: Actor) -> QuerySet[JobSpace]:
    """Return the rows that tie a job to a space which this person can't read, for the table of jobs."""
    closed = closed_spaces(actor)
    return JobSpace.objects.filter(space__in=any_of(closed)) if closed else JobSpace.objects.none()


def is_made_from(spaces: Collection[str]) -> Q:
    """Return the condition that a record was made from text in these spaces."""
    return Q(Sql(_MADE_FROM, BooleanField(), spaces=any_of(spaces), agent="space", origin="origin", id="id"))


def has_seen(spaces: Collection[str], viewers: str, key: str) -> Q:
    """Return the condition that a run or a chat was shown a record from these spaces.

    `viewers` is SQL that picks its exposures, with `{key}` for that field.
    """
    return Q(Sql(_SAW.replace("VIEWERS", viewers), BooleanField(), spaces=any_of(spaces), key=key))


class Guarded(QuerySet[M]):
    def visible_to(self, actor: Actor) -> Self:
        return self.exclude(self.made_from(spaces)) if (spaces := closed_spaces(actor)) else self.all()

    def hidden_from(self, actor: Actor) -> Self:
        return self.filter(self.made_from(spaces)) if (spaces := closed_spaces(actor)) else self.none()

    def bound_to(self, spaces: Collection[str]) -> Self:
        """Return the records that a binding may read.

        A binding has asked `closed_spaces` once and checks its write-backs' bases itself.
        """
        return self.filter(space__in=spaces)

    def made_from(self, spaces: Collection[str]) -> Q:
        """The rows that are in these spaces, or were made from text that is."""
        return Q(space__in=any_of(spaces))
