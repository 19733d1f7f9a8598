"""Unreviewed claims that several sessions gave. What people keep telling their agents is an unwritten rule."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from foundation.accounts.actors import Actor
from foundation.db import any_of
from memory.core.closeness import MIN_SHARED, is_repeat, subject_terms
from memory.core.records import Origin, Status
from memory.models import Citation, CurrentStatus, Record, Session
from memory.projects.models import project_key
from memory.search.groups import NOT_TRANSCRIPT, term_prefix
from memory.search.vectors import compare_records, find_mark

MAX_COMPARED = 2000
"""Of a longer queue, only the newest claims are compared."""
_MAX_CLAIMS_OF_A_TERM = 50


@dataclass(frozen=True)
class Repeat:
    """Claims that say much the same, with how many sessions and people they come from."""

    claims: tuple[int, ...]
    sessions: int
    people: int

    @property
    def label(self) -> str:
        return f"Came up in {self.sessions} sessions" + (
            f" of {self.people} people" if self.people > 1 else ""
        )


class Comparable(NamedTuple):
    key: int
    text: str
    project: int
    space: str
    session: str


def list_repeats(actor: Actor) -> list[Repeat]:
    """The repeated claims among those that this person may read, most repeated first."""
    # By their keys, or PostgreSQL without statistics would read every distilled record.
    waiting = CurrentStatus.objects.filter(status=Status.PENDING).values_list("record", flat=True)
    pending = Record.objects.visible_to(actor).filter(pk__in=any_of(waiting), origin=Origin.DISTILLED)
    rows = pending.values_list("pk", "text", project_key(), "space", "session")
    claims = tuple(sorted(Comparable(*row) for row in rows.order_by("-id")[:MAX_COMPARED]))
    if not claims:
        return []
    sessions = {claim.key: {(claim.space, claim.session)} for claim in claims}
    spaces = {claim.key: claim.space for claim in claims}
    evidence = Citation.objects.filter(record__in=any_of(sessions), is_quote=False).order_by()
    for key, space, session, erasure in evidence.values_list(
        "record", "turn__space", "turn__session", "turn__erasure"
    ):
        if space == spaces[key] and erasure is None:
            sessions[key].add((space, session))
    sources = {keys: set().union(*map(sessions.__getitem__, keys)) for keys in group_alike(claims)}
    sources = {keys: some for keys, some in sources.items() if len({ident for _, ident in some}) > 1}
    people = _find_people(actor, {ident for some in sources.values() for _, ident in some})
    repeats = [
        Repeat(keys, len({ident for _, ident in some}), len({people.get(one) for one in some} - {None}) or 1)
        for keys, some in sources.items()
    ]
    return sorted(repeats, key=lambda one: (-one.people, -one.sessions, one.claims))


def _find_people(actor: Actor, idents: set[str]) -> dict[tuple[str, str], str]:
    """Whose each of these sessions is, by its space and id."""
    sessions = Session.objects.visible_to(actor).filter(ident__in=any_of(idents)) if idents else ()
    return {(one.space, one.ident): one.person or one.author for one in sessions}


def group_alike(claims: tuple[Comparable, ...]) -> list[tuple[int, ...]]:
    """Return the keys of the records that say much the same, in groups. One that is like no other is a group alone."""
    return _group(
        claims, find_mark(term_prefix(one.space, group) for one in claims for group in NOT_TRANSCRIPT)
    )


@lru_cache(8)
def _group(claims: tuple[Comparable, ...], vectors_mark: object) -> list[tuple[int, ...]]:
    """Put each claim in one group. Each repeats its group's first, so that no chain joins two subjects."""
    pairs = list(_list_candidates(claims))
    cosines = compare_records({claim.key for pair in pairs for claim in pair})
    alike = defaultdict(list)
    for one, other in pairs:
        if is_repeat(one.text, other.text, cosines(one.key, other.key)):
            alike[one.key].append(other.key)
            alike[other.key].append(one.key)
    groups, taken = [], set[int]()
    for claim in sorted(claims, key=lambda one: -len(alike[one.key])):
        if claim.key not in taken:
            groups.append(tuple(sorted({claim.key, *alike[claim.key]} - taken)))
            taken.update(groups[-1])
    return groups


def _list_candidates(claims: Sequence[Comparable]) -> Iterator[tuple[Comparable, Comparable]]:
    """The pairs of one project that share some words which few others have."""
    by_term = defaultdict(list)
    for claim in claims:
        for term in subject_terms(claim.text):
            by_term[claim.project, term].append(claim)
    shared = Counter(
        pair
        for some in by_term.values()
        if len(some) <= _MAX_CLAIMS_OF_A_TERM
        for pair in combinations(some, 2)
    )
    return (pair for pair, count in shared.items() if count >= MIN_SHARED)
