"""Choosing records for a prompt. Nothing outside a binding is ever read here."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from itertools import chain, product, zip_longest

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Sum, When
from django.db.models.lookups import In

from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.access import closed_spaces
from memory.core.records import WITHDRAWN, Origin, Status, Store
from memory.models import (
    MAY_HAVE_BASES,
    Basis,
    BasisQuerySet,
    Citation,
    CurrentStatus,
    Record,
    RecordQuerySet,
    Session,
    beyond,
    is_overtaken,
)
from memory.projects.models import Placement, Project, project_key
from memory.projects.placements import find_keys
from memory.queries import count_records, find_matches
from memory.search.groups import NOT_TRANSCRIPT, StoreGroup, group_of
from memory.spaces.models import Share

EXAMPLE_PROJECT = "example.invalid/harbour"
"""The demo's project. No folder can have this name, and no remote can be at that host."""


@dataclass(frozen=True)
class Binding:
    actor: Actor
    """Through an employee, a person reaches only what both the binding and they may read."""
    bound_spaces: tuple[str, ...] = ()
    stores: tuple[Store, ...] = ()
    include_pending: bool = False
    projects: tuple[str, ...] = ()
    """With none, it binds every project."""
    asked_in: str = ""
    """The project of the question, which gets no other project's records."""
    with_examples: bool = True
    """Whether a question that names no project also gets the demo's made-up records."""

    @cached_property
    def spaces(self) -> tuple[str, ...]:
        """Return the spaces among `bound_spaces` that the person may read.

        A binding is made for one question, and not kept.
        """
        closed = closed_spaces(self.actor)
        return tuple(space for space in self.bound_spaces if space not in closed)

    @cached_property
    def project_keys(self) -> tuple[int, ...] | None:
        """Return the keys of the bound projects, or None for every project."""
        named = [set(find_keys(self.projects))] if self.projects else []
        if self.asked_in:
            named.append(set(find_keys([self.asked_in])))
        if named:
            return tuple(sorted(set.intersection(*named)))
        if self.with_examples or not Project.objects.filter(name=EXAMPLE_PROJECT).exists():
            return None
        return tuple(
            Project.objects.exclude(name=EXAMPLE_PROJECT).order_by("pk").values_list("pk", flat=True)
        )


@dataclass(frozen=True)
class RecordCounts:
    """Every record in the installation, by whether a binding may use it and if not, why."""

    usable: int = 0
    unbound: int = 0
    unreviewed: int = 0
    withdrawn: int = 0
    other_projects: int = 0


@dataclass(frozen=True)
class Recalled:
    record: Record
    matches: bool
    """False for a record that is offered only because it is recent."""


@dataclass(frozen=True)
class Narrowing:
    person: str = ""
    """Who wrote it, or whose session it was: the author of its checkpoints, or else who brought it."""
    since: date | None = None
    until: date | None = None

    def apply(self, records: RecordQuerySet, binding: Binding) -> RecordQuerySet:
        if self.person:
            session = _sessions(binding).filter(space=OuterRef("space"), ident=OuterRef("session"))
            theirs = session.filter(Q(person__iexact=self.person) | Q(person="", author__iexact=self.person))
            only_brought = Q(origin=Origin.IMPORTED) & Exists(session.exclude(person=""))
            records = records.filter(
                Exists(theirs)
                | (Q(author__iexact=self.person) & ~Q(origin=Origin.DISTILLED) & ~only_brought)
                | Exists(Share.objects.filter(copy=OuterRef("pk"), is_copy=True, author__iexact=self.person))
            )
        if self.since:
            records = records.filter(at__gte=datetime.combine(self.since, time.min, UTC))
        return records.filter(at__lte=datetime.combine(self.until, time.max, UTC)) if self.until else records


ANY = Narrowing()


def recall(
    binding: Binding,
    goal: str,
    limit: int,
    except_prefix: str = "",
    write_backs_until: datetime | None = None,
) -> list[Recalled]:
    """Usable records, most relevant first: those that match the goal, then the newest if there is room.

    The last two arguments leave write-backs out of the newest, by their ids and by their time.
    """
    if not (binding.spaces and binding.stores):
        return []
    offered = {record.pk: Recalled(record, True) for record in find_relevant(binding, goal, limit)}
    if len(offered) < limit:
        unwanted = Q(ident__startswith=except_prefix) if except_prefix else Q()
        unwanted |= Q(origin=Origin.OBSERVED, recorded_at__gt=write_backs_until) if write_backs_until else Q()
        for record in _newest(binding, limit, unwanted):
            offered.setdefault(record.pk, Recalled(record, False))
    return list(offered.values())


def find_relevant(binding: Binding, query: str, limit: int, narrowing: Narrowing = ANY) -> list[Record]:
    """Return the usable records that match a goal.

    Three kinds are ranked apart, or a large history or a long queue would crowd out the few reviewed facts.

    Those facts take every other place. Raw transcript and what nobody has vouched for share the rest.
    A replaced fact is never given, but its words lead to the one that stands in its place.
    """
    usable, groups = narrowing.apply(usable_records(binding), binding), set(map(group_of, binding.stores))
    is_unvouched = Q(status=Status.PENDING) | Q(origin=Origin.OBSERVED)

    def ranked(records: RecordQuerySet, *wanted: StoreGroup, as_current: bool = False) -> list[Record]:
        bound = [group for group in wanted if group in groups]
        return (
            find_matches(records, binding.spaces, query, limit, bound, as_current=as_current) if bound else []
        )

    knowledge = usable.exclude(store=Store.TRANSCRIPT)
    with_replaced = narrowing.apply(usable_records(binding, also=[Status.SUPERSEDED]), binding)
    vouched = with_replaced.exclude(store=Store.TRANSCRIPT).exclude(is_unvouched).without_handed_over()
    facts = ranked(vouched, *NOT_TRANSCRIPT, as_current=True)
    unvouched = ranked(knowledge.filter(is_unvouched), *NOT_TRANSCRIPT)
    turns = ranked(usable.filter(store=Store.TRANSCRIPT), StoreGroup.TRANSCRIPT)
    return _alternate(facts, _alternate(turns, unvouched))


def _alternate(first: list[Record], second: list[Record]) -> list[Record]:
    return [record for record in chain(*zip_longest(first, second)) if record]


def count_by_use(binding: Binding) -> RecordCounts:
    elsewhere = _count_elsewhere(binding)
    bound = count_records(binding.actor, space__in=binding.spaces, store__in=binding.stores) - elsewhere
    unreviewed = 0 if binding.include_pending else _bound(binding).in_status(Status.PENDING).count()
    withdrawn = _bound(binding).in_status(*WITHDRAWN).count()
    if Store.TRANSCRIPT in binding.stores:
        overtaken = Citation.objects.filter(is_outdated=True).values("turn")
        withdrawn += _bound(binding).filter(pk__in=overtaken).in_status(Status.ACTIVE).count()
    outdated = overreaching = 0
    if _may_hold_bases(binding):
        bound_bases = _barring(binding).filter(
            record__space__in=binding.spaces, record__store__in=set(binding.stores) - {Store.TRANSCRIPT}
        )
        if (keys := binding.project_keys) is not None:
            bound_bases = bound_bases.filter(In(project_key("record__"), [0, *keys]))
        kept_out = bound_bases.filter(
            ~Exists(CurrentStatus.objects.filter(record=OuterRef("record"), status__in=_refused(binding)))
        )
        barred = kept_out.values("record").distinct().count()
        outdated = barred and kept_out.withdrawn().values("record").distinct().count()
        overreaching = barred - outdated
    usable = bound - unreviewed - withdrawn - outdated - overreaching
    unbound = count_records(binding.actor) - bound - elsewhere + overreaching
    return RecordCounts(usable, unbound, unreviewed, withdrawn + outdated, elsewhere)


def _count_elsewhere(binding: Binding) -> int:
    """Count the bound records that belong to other projects.

    Turns are counted by their sessions, so that none has to be read.
    """
    if (keys := binding.project_keys) is None:
        return 0
    placed = Placement.objects.filter(space__in=binding.spaces, store__in=binding.stores)
    count = placed.exclude(project=None).exclude(project__in=keys).count()
    if Store.TRANSCRIPT in binding.stores:
        sessions = _sessions(binding).exclude(project=None).exclude(project__in=keys)
        count += sessions.aggregate(turns=Sum("turns"))["turns"] or 0
    return count


def _sessions(binding: Binding) -> QuerySet[Session]:
    return Session.objects.bound_to(binding.spaces)


def _bound(binding: Binding) -> RecordQuerySet:
    records = Record.objects.bound_to(binding.spaces).filter(store__in=binding.stores)
    return records.in_projects(binding.project_keys).with_status()


def usable_records(binding: Binding, *, also: Collection[Status] = ()) -> RecordQuerySet:
    records = _in_usable_status(binding, also)
    return records.exclude(_rests_outside(binding)) if _may_hold_bases(binding) else records


def find_usable(binding: Binding, ident: str, space: str | None = None) -> list[Record]:
    """The records with this id: one at most for each agent."""
    return list(
        usable_records(binding).filter(ident=ident, **({"space": space} if space else {})).order_by("id")
    )


def find_unusable(binding: Binding, keys: Collection[int]) -> set[int]:
    """Return the keys of the records, shown earlier, that have since been withdrawn or unbound."""
    return set(keys) - set(usable_records(binding).filter(pk__in=keys).values_list("pk", flat=True))


def vouched_records(binding: Binding) -> RecordQuerySet:
    """What a person wrote or approved. No turn or write-back is among them."""
    records = usable_records(binding).in_status(Status.ACTIVE, Status.APPROVED)
    return records.exclude(store=Store.TRANSCRIPT).exclude(origin=Origin.OBSERVED)


def _in_usable_status(binding: Binding, also: Collection[Status] = ()) -> RecordQuerySet:
    pending = [Status.PENDING] if binding.include_pending else []
    usable = _bound(binding).in_status(Status.ACTIVE, Status.APPROVED, *pending, *also)
    return usable.exclude(is_overtaken()) if Store.TRANSCRIPT in binding.stores else usable


def _may_hold_bases(binding: Binding) -> bool:
    return Store.EPISODIC in binding.stores or binding.include_pending


def _refused(binding: Binding) -> list[Status]:
    return [*WITHDRAWN, *([] if binding.include_pending else [Status.PENDING])]


def _barring(binding: Binding) -> BasisQuerySet:
    """Return the bases that keep a write-back out of this binding.

    A write-back may repeat what its turn saw, so a binding that can't use all of that can't use it.
    """
    is_bound = Q(source__space__in=binding.spaces, source__store__in=binding.stores)
    if binding.project_keys is not None:
        is_bound &= ~beyond(binding.project_keys)
    return Basis.objects.in_force().filter(~is_bound | Q(source__standing__status__in=_refused(binding)))


def _rests_outside(binding: Binding) -> Q:
    return Q(MAY_HAVE_BASES, Exists(_barring(binding).filter(record=OuterRef("pk"))))


def _newest(binding: Binding, limit: int, unwanted_episodes: Q) -> list[Record]:
    # One short walk down the index for each store. Sorting them together would read every record.
    heads, usable = Q(), _in_usable_status(binding)
    for space, store in product(binding.spaces, binding.stores):
        one = usable.filter(space=space, store=store)
        if store == Store.EPISODIC:
            one = one.exclude(unwanted_episodes)
        if _may_hold_bases(replace(binding, stores=(store,))):
            one = one.exclude(_rests_outside(binding))
        if store == Store.TRANSCRIPT and binding.project_keys is not None:
            heads |= Q(pk__in=any_of(_newest_turns(binding, space, limit)))
        else:
            heads |= Q(pk__in=one.order_by("-at", "-id").values("pk")[:limit])
    records = usable.filter(heads)
    knowledge_first = Case(
        When(store=Store.TRANSCRIPT, then=2), When(origin=Origin.OBSERVED, then=1), default=0
    )
    return list(records.order_by(knowledge_first, "-at", "-id")[:limit])


def _newest_turns(binding: Binding, space: str, limit: int) -> list[int]:
    """Return the keys of the newest turns in the bound projects.

    They are found by their sessions, since the index of turns may hold a million of other projects' before
    the first of these.
    """
    in_project = Q(project=None) | Q(project__in=binding.project_keys or ())
    newest = (
        _sessions(binding)
        .filter(in_project, space=space)
        .order_by("-ended_at")
        .values_list("ident", flat=True)
    )
    keys: list[int] = []
    for ident in ["", *newest[:limit]]:
        rows = (
            Record.objects.bound_to([space]).filter(session=ident).order_by("-id").values_list("pk", "store")
        )
        keys += [key for key, store in rows[:limit] if store == Store.TRANSCRIPT]
        if ident and len(keys) >= limit:
            break
    return keys
