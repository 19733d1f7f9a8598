"""The one ranking. This gathers the candidates, and `ranking.py` orders them."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, time
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from django.db import connection
from more_itertools import chunked

from alembic_client.terms import (
    MAX_INDEXED_CHARACTERS,
    content_terms,
    inner_terms,
    joined_terms,
    list_beginnings,
    query_terms,
)
from alembic_client.text import clean
from foundation.readings import once_per_reading, one_reading
from memory import index
from memory.access import private_spaces
from memory.actions import attach_best_actions
from memory.core.closeness import nearness, outranks
from memory.core.records import EventKind, Status
from memory.index import CANDIDATE, SearchFilter
from memory.models import Record
from memory.search import ranking
from memory.search.dates import Period, find_dates, periods_of
from memory.search.groups import StoreGroup, group_of, term_prefix
from memory.search.ranking import Candidate, Fit, Link, Replaced, Term
from memory.search.vectors import QueryVector
from memory.spaces import notes

MIN_MATCHES = 60
MIN_LENDERS = 20
MIN_ALIKE, ALIKE_LENDERS = 30, 10
# So many vectors are measured in full for each that is wanted, since their signs alone order them only roughly.
MEASURED, MAX_MEASURED = 5, 6000
# In a group of three facts, a word in one of them would otherwise count as common.
MIN_SIZE = 200
MAX_RESPELT, MAX_LEADING = 20, 3
FEW_SPACES = 4
_Sizes = dict[StoreGroup, Counter[str]]

# Distance is counted over all of a session's turns, so a withdrawn one leaves a gap.
_NEIGHBOUR = """(
    SELECT id FROM memory_record WHERE agent = turn.agent AND session = turn.session AND id {side} turn.id
    AND store || '' = 'transcript' ORDER BY id {direction} LIMIT 1 OFFSET {skipped}
)"""  # The `||` keeps the planner from the index by store, which would read the agent's whole transcript.
_NEIGHBOURS = ", ".join(
    _NEIGHBOUR.format(side="<>"[n > 0], direction="ASC" if n > 0 else "DESC", skipped=abs(n) - 1)
    for n in ranking.LENT
)


class _Asked(NamedTuple):
    """A term of the query, in one group."""

    term: str
    prefixed: list[str]
    rarity: float
    is_common: bool


def search(
    scope: SearchFilter,
    spaces: Sequence[str],
    query: str,
    limit: int,
    groups: Sequence[StoreGroup],
    *,
    as_current: bool = False,
) -> list[Record]:
    """The best of the records in `scope`, which are in these spaces and groups.

    With `as_current`, a replaced record is given as the one that stands in its place, if that is in scope too.
    """
    ranked = _rank(scope, spaces, query, limit, groups)
    if as_current:
        ranked = _follow_replacements(scope, ranked, limit)
    return _load(list(ranked.items())[:limit], query)


@one_reading()
def search_page(
    scope: SearchFilter,
    spaces: Sequence[str],
    query: str,
    limit: int,
    groups: Sequence[StoreGroup],
    skipped: int,
    *,
    as_current: bool = False,
    reviewed: SearchFilter | None = None,
) -> tuple[list[Record], bool]:
    """`limit` results after the first `skipped`, and whether there may be more.

    A ranking depends on how many are asked for. Each wider one only adds to the narrower, so pages never overlap.
    The records of `reviewed` that answer go first.
    """
    order: dict[int, Fit] = {}
    size, has_more = limit, True
    while has_more and len(order) < skipped + limit:
        ranked = _rank(scope, spaces, query, size, groups)
        has_more = len(ranked) > size or len(ranked) == size >= MIN_MATCHES
        if as_current:
            ranked = _follow_replacements(scope, ranked, size)
        if reviewed and not order:
            order = _find_leading(reviewed, spaces, query, ranked)
        for key, fit in islice(ranked.items(), size):
            order.setdefault(key, fit)
        size *= 10
    if not all(fit.is_weak for fit in order.values()):
        order = {key: fit._replace(is_weak=False) for key, fit in order.items()}
    end = skipped + limit
    return _load(list(order.items())[skipped:end], query), has_more or len(order) > end


def _find_leading(
    reviewed: SearchFilter, spaces: Sequence[str], query: str, ranked: dict[int, Fit]
) -> dict[int, Fit]:
    """The reviewed records that go before `ranked`. They are ranked apart, or turns would crowd them out."""
    found = _rank(reviewed, spaces, query, MIN_ALIKE, [StoreGroup.KNOWLEDGE])
    if not (found := _follow_replacements(reviewed, found, MIN_ALIKE)):
        return {}
    rival = max(
        (nearness(fit.cosine, fit.share) for key, fit in ranked.items() if key not in found), default=0
    )
    leading = [
        (key, fit._replace(leads=True))
        for place, (key, fit) in enumerate(found.items())
        if outranks(fit.cosine, fit.share, rival, is_best=place == 0)
    ]
    return dict(leading[:MAX_LEADING])


def _follow_replacements(scope: SearchFilter, ranked: dict[int, Fit], limit: int) -> dict[int, Fit]:
    """The first `limit` of a ranking, with each replaced record's place taken by the record that stands now."""
    statement = "SELECT record_id FROM memory_standing WHERE status = %s AND record_id"
    keys = [key for (key,) in _select(statement, list(ranked), [Status.SUPERSEDED.value])]
    older = Record.objects.with_status().in_bulk(keys) if keys else {}
    current: dict[int, Fit] = {}
    for key, fit in ranked.items():
        if key not in older:
            if key in current or len(current) < limit:
                current[key] = _combine(current.get(key), fit)
        elif len(current) < limit and (new := older[key].find_successor()) and _admit(scope, [new.pk]):
            found = fit._replace(replaced=_describe_replaced(older[key]))
            current[new.pk] = _combine(current.get(new.pk), found)
    return current


def _describe_replaced(old: Record) -> tuple[Replaced, ...]:
    """A replaced record and its end, or nothing for a claim that never stood or was only shared.

    A reason that was given in another private space is left out.
    """
    *earlier, end = notes.list_events(old, private_spaces() - {old.space})
    has_stood = not old.is_interpretation or any(one.status == Status.APPROVED for one in earlier[-1:])
    if end.kind != EventKind.PLAIN or not has_stood:
        return ()
    return (Replaced(old.pk, old.ident, old.text, end.reason, end.author, end.at),)


def _combine(earlier: Fit | None, fit: Fit) -> Fit:
    if earlier is None:
        return fit
    cosines = [one.cosine for one in (earlier, fit) if one.cosine is not None]
    share, replaced = max(earlier.share, fit.share), earlier.replaced + fit.replaced
    return Fit(max(cosines, default=None), share, replaced, earlier.is_weak and fit.is_weak)


def _rank(
    scope: SearchFilter, spaces: Sequence[str], query: str, limit: int, groups: Sequence[StoreGroup]
) -> dict[int, Fit]:
    """Rank the records that match, and return their fits by their keys, best first."""
    query = clean(query)[:MAX_INDEXED_CHARACTERS]
    terms, dates = query_terms(query), find_dates(query)
    if not (sizes := _measure(spaces, groups)):
        return {}
    asked, pool = _ask(sizes, query, terms), max(limit, MIN_MATCHES)
    weight = _weigh(query, asked)
    # The databases judge rarity over all agents' records, so a name in half of one agent's seems rare to them.
    used = [one for one in asked if not one.is_common]
    matches = index.match(scope, _prefixed(used), pool)
    if len(matches) < limit and used != asked:
        used = asked
        matches = index.match(scope, _prefixed(used), pool)
    periods = periods_of(dates, (one.at.year for one in matches)) if dates else []
    widened = [period.widened() for period in periods]
    if periods and len(matches) == pool:  # Better matches from other times may have filled the pool.
        matches += index.match(scope, _prefixed(used), pool, list(map(_bounds, widened)))
    candidates = {one.pk: one for one in matches}
    if periods and not any(ranking.is_within(one.at, widened) for one in matches):
        for period in (period for period in periods if (period.last - period.first).days < 31):
            candidates |= {one.pk: one for one in _all_within(scope, period, limit)}

    question, cosines = QueryVector.of(ranking.without_speakers(query, matches)), dict[int, float]()
    alike = _find_alike(scope, question, spaces, groups, max(limit, MIN_ALIKE), cosines) if question else []
    candidates = {one.pk: one for one in alike} | candidates
    lenders = list(
        {one.pk: 0 for one in matches[: max(limit, MIN_LENDERS)] + alike[:ALIKE_LENDERS] if one.session}
    )
    links = _link(lenders)
    if len(query.split(maxsplit=1)) > 1:  # Who looks up one word wants only the records that hold it.
        others = {link.neighbour for link in links} - candidates.keys()
        candidates |= {one.pk: one for one in _admit(scope, list(others))}
    links = [link for link in links if link.neighbour in candidates]
    entries = [*candidates, *(entry for one in candidates.values() for entry in one.actions)]
    holders = index.find_holders([one.prefixed for one in used], entries)
    held = [Term(one.rarity, keys) for one, keys in zip(used, holders, strict=True)]
    for near in question.measure(candidates.keys() - cosines.keys()) if question else ():
        cosines.setdefault(near.record, near.cosine)
    cosines = ranking.presume_cosines(candidates.values(), cosines)
    fits = ranking.measure_fits(candidates, held, weight, cosines)
    relevant = ranking.above_floor(candidates.values(), fits, periods)
    order = ranking.order(candidates.values(), links, held, terms, periods, cosines)
    totals = {group: size.total() for group, size in sizes.items()}
    turns = totals.pop(StoreGroup.TRANSCRIPT, 0)
    is_weak = not ranking.has_close(candidates.values(), fits, periods, turns, sum(totals.values()))
    return {pk: fits[pk]._replace(is_weak=is_weak) for pk in order if pk in relevant}


def _find_alike(
    scope: SearchFilter,
    question: QueryVector,
    spaces: Sequence[str],
    groups: Sequence[StoreGroup],
    limit: int,
    cosines: dict[int, float],
) -> list[Candidate]:
    """The nearest in meaning that the filter lets through, best first. `cosines` gains all that were measured."""
    shelves, count = [term_prefix(space, group) for space in spaces for group in groups], limit * MEASURED
    found: list[Candidate] = []
    tried: set[int] = set()
    while True:
        nearest, has_more = question.find_nearest(shelves, count)
        for near in nearest:
            cosines[near.record] = max(near.cosine, cosines.get(near.record, -1))
        untried = dict.fromkeys(near.record for near in nearest if near.record not in tried)
        # The nearest few are usually enough. Past them the filter is narrow, and few rows come back.
        for some in chunked(untried, len(untried) or 1 if tried else limit):
            if len(found := found + _admit(scope, some)) >= limit:
                break
        tried |= set(untried)
        if len(found) >= limit or not has_more or count >= MAX_MEASURED:
            return sorted(found, key=lambda one: -cosines[one.pk])[:limit]
        count = min(count * 6, MAX_MEASURED)


def _ask(groups: _Sizes, query: str, terms: Sequence[str]) -> list[_Asked]:
    """The terms to look up. Those of a short query that no record holds are also tried in other spellings."""
    asked = _choose_terms(groups, terms)
    if len(terms) > MAX_RESPELT:
        return asked
    words = content_terms(query)
    missing = words - {one.term for one in asked}
    others = joined_terms(query)
    others += [term for word in query.split() if missing & content_terms(word) for term in inner_terms(word)]
    asked += _choose_terms(groups, sorted(set(others).difference(terms)))
    if len(missing) >= max(len(words) / 3, 2):  # It may be in another language than the records.
        for word in sorted(missing):
            found = _choose_terms(groups, list_beginnings(word))
            longest = max((one.term for one in found), key=len, default="")
            asked += [one for one in found if one.term == longest and one not in asked]
    return asked


def _choose_terms(groups: _Sizes, terms: Sequence[str]) -> list[_Asked]:
    asked = []
    for group, sizes in groups.items() if terms else ():
        prefixes, size = tuple(term_prefix(space, group) for space in sizes), sizes.total()
        enough = ranking.enough_to_count(len(terms), size)
        entries = index.find_entries(prefixes, tuple(terms), enough)
        counts = {term: len(keys) for term, keys in entries.items()}
        kept = ranking.rarest(counts)
        # Most spaces lack any one term, and each that is asked for it costs every later step.
        whole = {term: entries[term] for term in kept if counts[term] < enough}
        holding = index.find_prefixes(whole) if len(prefixes) > FEW_SPACES else {}
        for term in kept:
            prefixed = [prefix + term for prefix in prefixes if prefix in holding.get(term, (prefix,))]
            asked.append(
                _Asked(
                    term, prefixed, ranking.rarity(counts[term], max(size, MIN_SIZE)), counts[term] >= enough
                )
            )
    return asked


def _weigh(query: str, asked: Sequence[_Asked]) -> float:
    """The weight of all the query's words. One that is in no record counts as the rarest that is."""
    rarities = {one.term: one.rarity for one in asked}
    rarest = max(rarities.values(), default=0)
    words = content_terms(query) - {one.term for one in asked if one.is_common}
    return math.fsum(rarities.get(term, rarest) for term in words or rarities)


def _prefixed(asked: Sequence[_Asked]) -> list[str]:
    return [term for one in asked for term in one.prefixed]


def _measure(spaces: Sequence[str], groups: Sequence[StoreGroup]) -> _Sizes:
    """Count the records that each space has in each group that isn't empty."""
    sizes: _Sizes = {}
    for space, store, count in _read_tallies(tuple(spaces)):
        if (group := group_of(store)) in groups:
            sizes.setdefault(group, Counter())[space] += count
    return sizes


@once_per_reading
def _read_tallies(spaces: tuple[str, ...]) -> list[tuple[str, str, int]]:
    return sorted(_select("SELECT agent, store, count FROM memory_tally WHERE agent", list(spaces)))


def _link(turns: list[int]) -> list[Link]:
    rows = _select(f"SELECT turn.id, {_NEIGHBOURS} FROM memory_record AS turn WHERE turn.id", turns)
    return [
        Link(turn, offset, neighbour)
        for turn, *neighbours in sorted(rows)  # Sums of floats depend on their order.
        for offset, neighbour in zip(ranking.LENT, neighbours, strict=True)
        if neighbour
    ]


def _admit(scope: SearchFilter, keys: list[int]) -> list[Candidate]:
    statement = f"SELECT {CANDIDATE}, 0 FROM memory_record AS found WHERE {scope.condition} AND found.id"
    return [Candidate(*row) for row in _select(statement, keys, scope.parameters)]


def _all_within(scope: SearchFilter, period: Period, limit: int) -> list[Candidate]:
    """The records of the dates that a query names, whose words no record of those days need hold."""
    records = scope.records.filter(at__range=_bounds(period)).order_by("-at", "-id")
    return _admit(scope, list(records.values_list("pk", flat=True)[:limit]))


def _bounds(period: Period) -> tuple[datetime, datetime]:
    return datetime.combine(period.first, time.min, UTC), datetime.combine(period.last, time.max, UTC)


def _select(statement: str, keys: Sequence[int | str], parameters: Sequence[Any] = ()) -> list[Any]:
    if not keys:
        return []
    among, listed = _among(keys)
    with connection.cursor() as cursor:
        cursor.execute(f"{statement} {among}", [*parameters, listed])
        return list(cursor.fetchall())


def _among(keys: Sequence[int | str]) -> tuple[str, Any]:
    """SQL for a list of keys as one parameter, so that any number fit and the statement is prepared once."""
    if connection.vendor == "postgresql":
        return "= ANY(%s)", keys
    return "IN (SELECT value FROM json_each(%s))", json.dumps(keys)


def _load(ranked: list[tuple[int, Fit]], query: str) -> list[Record]:
    if not (keys := [pk for pk, _ in ranked]):
        return []
    statement, parameters = _every_record(connection.vendor)
    among, listed = _among(keys)
    rows = Record.objects.raw(f"{statement} WHERE memory_record.id {among}", [*parameters, listed])
    found = {record.pk: record for record in rows}
    query = clean(query)[:MAX_INDEXED_CHARACTERS]
    attach_best_actions(list(found.values()), query)
    for pk, fit in ranked:
        found[pk].fit = fit
    return [found[pk] for pk in keys]


@cache
def _every_record(vendor: str) -> tuple[str, Sequence[Any]]:
    """SQL for all records. It is kept, since Django takes longer to write it than a whole search takes."""
    return Record.objects.with_status().query.sql_with_params()
