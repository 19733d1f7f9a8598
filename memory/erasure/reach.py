"""Which records an erasure takes besides those that it names, and which of them outlive it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from django.db.models import QuerySet

from alembic_client.terms import content_terms
from foundation.accounts.actors import Actor
from foundation.db import any_of, scan
from memory.core.records import EventKind, Origin, Status, Store
from memory.erasure.survivors import Support, find_support
from memory.models import Citation, Record, Session
from memory.provenance.lineage import SOUND
from memory.spaces.models import Share
from memory.spaces.shares import list_handovers


class SharedChoice(StrEnum):
    """What becomes of the shared and approved records that an erasure reaches."""

    KEEP = "keep"
    ERASE = "erase"


@dataclass
class Reach:
    """The records that hold words of the named ones, by what becomes of them."""

    originals: list[Record] = field(default_factory=list)
    """They were handed over to a named record, and go with it."""
    unvouched: list[Record] = field(default_factory=list)
    """Claims that nobody approved, and originals whose copy stands in their place. They go."""
    shared: list[Record] = field(default_factory=list)
    """Shared copies, approved claims and people's wordings. The person chooses."""
    supported: dict[Record, Support] = field(default_factory=dict)
    """Claims that another session also supports. They stay, on its quote."""
    turns: set[int] = field(default_factory=set)
    """The keys of the named turns."""

    @property
    def keys(self) -> set[int]:
        return {one.pk for one in (*self.originals, *self.unvouched, *self.shared, *self.supported)}


@dataclass
class Fates:
    """What an erasure does to each record in its reach, once the choice is made."""

    erased: list[Record]
    kept: list[Record]
    requoted: dict[Record, Support]
    handed_back: list[Record]
    """Originals that stand again, since the team's record goes and they don't."""


def find_reach(named: QuerySet[Record], session: Session | None = None) -> Reach:
    """Return all that is made from the named records, or from the session whose turns they are."""
    keys = named.order_by().values("pk")
    turns = named.filter(store=Store.TRANSCRIPT).values_list("pk", flat=True)
    others = set(named.exclude(store=Store.TRANSCRIPT).values_list("pk", flat=True))
    reach = Reach(originals=_load(_follow_to_originals(others) - others), turns=set(turns))
    others |= reach.keys
    quoting = set(Citation.objects.filter(turn__in=keys, is_quote=True).values_list("record", flat=True))
    quoting.update(_find_rescued(named, session))
    copies = _follow_to_copies(others | quoting) - others
    for copy in _load(copies):
        (reach.unvouched if _was_taken_back(copy) else reach.shared).append(copy)
    for claim in _load(quoting - others - copies):
        has_copy = list_handovers().filter(original=claim, is_copy=True, copy__erasure=None).exists()
        if not has_copy and (support := find_support(claim, reach.turns, quoting | others)):
            reach.supported[claim] = support
        elif _is_vouched_for(claim):
            reach.shared.append(claim)
        else:
            reach.unvouched.append(claim)
    return reach


def decide_fates(reach: Reach, choice: SharedChoice | None, actor: Actor) -> Fates:
    """Return what becomes of each record. A colleague's own words are never a member's to take."""
    fates = Fates([*reach.originals, *reach.unvouched], [], dict(reach.supported), [])
    if choice != SharedChoice.ERASE:
        fates.kept = reach.shared
        return fates
    reached = reach.keys
    for record in reach.shared:
        if support := find_support(record, reach.turns, reached):
            fates.requoted[record] = support
        elif record.origin == Origin.WRITTEN and record.author != actor.name and not actor.is_admin:
            fates.requoted[record] = Support()
        else:
            fates.erased.append(record)
    standing = [one.pk for one in fates.erased if one.status in SOUND]
    for original in _load(
        list_handovers().filter(copy__in=any_of(standing)).values_list("original", flat=True)
    ):
        if original.pk not in reached or original in fates.requoted:
            fates.handed_back.append(original)
        elif original in reach.unvouched and (support := find_support(original, reach.turns, reached)):
            fates.erased.remove(original)
            fates.requoted[original] = support
            fates.handed_back.append(original)
    return fates


def _load(keys: Iterable[int]) -> list[Record]:
    return list(Record.objects.with_status().filter(pk__in=any_of(keys), erasure=None).order_by("id"))


def _find_rescued(named: QuerySet[Record], session: Session | None) -> Iterator[int]:
    """Yield the keys of the rescued claims that come from the named turns, which they may not quote."""
    rescued = Record.objects.filter(origin=Origin.WRITTEN, data__has_key="reworded")
    if session:
        yield from rescued.filter(space=session.space, session=session.ident).values_list("pk", flat=True)
        return
    for turn in scan(named.filter(store=Store.TRANSCRIPT).exclude(session=""), 20):
        for claim in rescued.filter(space=turn.space, session=turn.session):
            terms = content_terms(claim.text)
            if terms and len(terms & content_terms(turn.text)) * 2 >= len(terms):
                yield claim.pk


def _was_taken_back(copy: Record) -> bool:
    last = copy.events.last()
    return last is not None and last.kind == EventKind.TAKEN_BACK


def _follow_to_originals(keys: Collection[int]) -> set[int]:
    found: set[int] = set()
    while keys:
        keys = set(list_handovers().filter(copy__in=any_of(keys)).values_list("original", flat=True)) - found
        found.update(keys)
    return found


def _follow_to_copies(keys: Collection[int]) -> set[int]:
    """Return the copies of these records, the copies of those, and the wordings that took over their quotes."""
    found: set[int] = set()
    while keys:
        shares = Share.objects.filter(original__in=any_of(keys), is_copy=True)
        copies = list(shares.values_list("copy", "copy__space", "copy__ident"))
        fresh = {key for key, _, _ in copies}
        for _, space, ident in copies:
            wordings = Record.objects.filter(space=space, origin=Origin.WRITTEN, data__has_key="quote")
            fresh.update(wordings.filter(data__supersedes=ident).values_list("pk", flat=True))
        keys = fresh - found
        found.update(keys)
    return found


def _is_vouched_for(claim: Record) -> bool:
    """Whether a person wrote or approved the claim. A later retraction or replacement is a verdict to keep too."""
    if claim.status in SOUND:
        return True
    if claim.status in (Status.PENDING, Status.REJECTED) or claim.handover:
        return False
    return claim.origin == Origin.WRITTEN or claim.events.filter(status=Status.APPROVED).exists()
