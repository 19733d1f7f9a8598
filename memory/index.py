"""The full-text index: FTS5 on SQLite and a tsvector on PostgreSQL, over the same terms."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from more_itertools import chunked

from alembic_client.histories.actions import FIRST_ENTRY, MAX_PER_TURN, SHOWN_IN_RESULTS, record_of
from alembic_client.names import ERASED
from alembic_client.terms import index_terms
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of, scan
from foundation.readings import once_per_reading
from memory.core.records import KNOWLEDGE, Draft, Original, searchable_texts
from memory.models import CueSet, Record
from memory.search.groups import StoreGroup, term_prefix
from memory.search.ranking import OPENING_LENGTH, Candidate

_MAX_POSITION = 16_383  # PostgreSQL's.

CANDIDATE = f"""
    found.id, found.agent, CASE WHEN found.store = 'transcript' THEN found.session ELSE '' END, found.at,
    substr(found.text, 1, {OPENING_LENGTH})
"""
_RECORD = f"""(
    CASE WHEN ranked.rowid < {FIRST_ENTRY} THEN ranked.rowid ELSE (ranked.rowid - {FIRST_ENTRY}) / {MAX_PER_TURN} END
)"""
# Matches are sorted first, and then looked up only until enough have passed the filter. The inner LIMIT and the
# CROSS JOIN hold SQLite to that plan, and an outer ORDER BY would undo it.
_SQLITE_RANKING = f"""
    SELECT {CANDIDATE}, score, ranked.rowid FROM (
        SELECT rowid, -bm25(memory_index) AS score FROM memory_index WHERE memory_index MATCH %s
        ORDER BY score DESC, rowid DESC LIMIT -1
    ) AS ranked CROSS JOIN memory_record AS found ON found.id = {_RECORD}
    WHERE {{allowed}} LIMIT %s
"""
# ts_rank alone doesn't know which terms are rare, so each term's rank is weighted as BM25 would.
_POSTGRESQL_RANKING = f"""
    SELECT chosen.*, score, rowid FROM (
        SELECT rowid, sum(rank * ln(1 + (greatest(total, hits) - hits + 0.5) / (hits + 0.5)) ORDER BY term) AS score
        FROM (
            SELECT term, rowid, ts_rank(terms, term, 1) AS rank, count(*) OVER (PARTITION BY term) AS hits
            FROM unnest(%s::tsquery[]) AS term JOIN memory_index ON terms @@ term
        ) AS matches, (SELECT sum(count)::float8 AS total FROM memory_tally) AS size
        GROUP BY rowid ORDER BY score DESC, rowid DESC
    ) AS ranked, LATERAL (
        SELECT {CANDIDATE} FROM memory_record AS found WHERE found.id = {_RECORD} AND {{allowed}} LIMIT 1
    ) AS chosen
    ORDER BY score DESC, rowid DESC LIMIT %s
"""
_SQLITE_ENTRIES = """
    SELECT (
        SELECT group_concat(rowid) FROM (SELECT rowid FROM memory_index WHERE memory_index MATCH value LIMIT %s)
    ) FROM json_each(%s)
"""
_POSTGRESQL_ENTRIES = """
    SELECT array_to_string((ARRAY(SELECT rowid FROM memory_index WHERE terms @@ term))[:%s], ',')
    FROM unnest(%s::tsquery[]) WITH ORDINALITY AS asked (term, place) ORDER BY place
"""
# The `+` has FTS5 read a term's list once, rather than search it for each key.
_SQLITE_HOLDERS = """
    SELECT asked.key, memory_index.rowid FROM json_each(%s) AS asked CROSS JOIN memory_index
    WHERE memory_index MATCH asked.value AND +memory_index.rowid IN (SELECT value FROM json_each(%s))
"""
_POSTGRESQL_HOLDERS = """
    SELECT place - 1, rowid FROM unnest(%s::tsquery[]) WITH ORDINALITY AS asked (term, place)
    JOIN (SELECT * FROM memory_index WHERE rowid = ANY(%s) OFFSET 0) AS chosen ON terms @@ term
"""


class SearchFilter:
    """The records that a search may return, also as a condition on the row `found`."""

    def __init__(self, records: QuerySet[Record]) -> None:
        self.records = records
        this_one = records.filter(pk=RawSQL("found.id", [])).order_by().values("pk")
        try:
            statement, self.parameters = this_one.query.sql_with_params()
        except EmptyResultSet:
            statement, self.parameters = "NULL", ()
        self.condition = f"({statement}) IS NOT NULL"


def index_records(records: Iterable[tuple[int, Draft | Record]]) -> None:
    add_entries(_list_entries([(key, record) for key, record in records if record.text != ERASED]))


def add_entries(entries: Iterable[tuple[int, str]]) -> None:
    """Add entries to the search index. Each is a record's or an action's key, and its terms."""
    rows = list(entries)
    if connection.vendor == "postgresql":
        rows = [(pk, _tsvector(terms)) for pk, terms in rows]
    with connection.cursor() as cursor:
        cursor.executemany("INSERT INTO memory_index (rowid, terms) VALUES (%s, %s)", rows)


def empty() -> None:
    """Empty the index. `repair_index` fills it again when the next command starts."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("TRUNCATE memory_index")
        else:
            cursor.execute("INSERT INTO memory_index (memory_index) VALUES ('delete-all')")


def rebuild(every_record: QuerySet[Record]) -> None:
    empty()
    # By its column, since the migration `0004_standings_and_shelves` calls this with a model that has no `space`.
    every_record = every_record.annotate(its_space=RawSQL("memory_record.agent", ()))
    for records in chunked(scan(every_record.order_by("pk"), 1000), 1000):
        for record in records:
            record.space = vars(record)["its_space"]
        index_records((record.pk, record) for record in records)


def key_table() -> str:
    """The table with a row for each entry of the index, under its key as `rowid`."""
    return "memory_index" if connection.vendor == "postgresql" else "memory_index_docsize"


def remove_records(records: Sequence[Original | Record]) -> None:
    remove_entries(_list_entries([(record.pk, record) for record in records]))


def remove_entries(entries: Iterable[tuple[int, str]]) -> None:
    """Remove entries from the search index. It is safe to repeat."""
    rows = list(entries)
    keys = [key for key, _ in rows]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM memory_index WHERE rowid = ANY(%s)", [keys])
        return
    # A contentless index must be told the very terms that it was given, and only once.
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            f"SELECT rowid FROM {key_table()} WHERE rowid IN (SELECT value FROM json_each(%s))",
            [json.dumps(keys)],
        )
        held = {key for (key,) in cursor.fetchall()}
        statement = "INSERT INTO memory_index (memory_index, rowid, terms) VALUES ('delete', %s, %s)"
        cursor.executemany(statement, [row for row in rows if row[0] in held])


def compact() -> None:
    """Purge the terms of removed records from the index.

    FTS5 keeps a removed record's terms until its segments are merged.
    """
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")


def rank(records: QuerySet[Record], *, spaces: Sequence[str], terms: Sequence[str], limit: int) -> list[int]:
    """The primary keys of those of `records` that hold any of the terms, best first."""
    scoped = [term_prefix(space, group) + term for space in spaces for group in StoreGroup for term in terms]
    return [found.pk for found in match(SearchFilter(records), scoped, limit)]


def match(
    scope: SearchFilter, scoped: Sequence[str], limit: int, times: Sequence[tuple[datetime, datetime]] = ()
) -> list[Candidate]:
    """The records that hold any of these prefixed terms, or whose actions do, best first. `times` narrows them."""
    if not scoped:
        return []
    is_postgresql = connection.vendor == "postgresql"
    ranking = _POSTGRESQL_RANKING if is_postgresql else _SQLITE_RANKING
    query = [_any([term]) for term in scoped] if is_postgresql else _any(scoped)
    during = " OR ".join(["found.at BETWEEN %s AND %s"] * len(times)) or "1 = 1"
    bounds = [connection.ops.adapt_datetimefield_value(bound) for pair in times for bound in pair]
    statement, asked = ranking.format(allowed=f"({during}) AND {scope.condition}"), limit
    while True:
        with connection.cursor() as cursor:
            cursor.execute(statement, [query, *bounds, *scope.parameters, asked])
            rows = cursor.fetchall()
        found: dict[int, Candidate] = {}
        for *columns, entry in rows:
            one = found.setdefault(columns[0], Candidate._make([*columns, ()]))
            if entry != one.pk and len(one.actions) < SHOWN_IN_RESULTS:
                found[one.pk] = one._replace(actions=(*one.actions, entry))
        if len(found) >= limit or len(rows) < asked:
            return list(found.values())[:limit]
        asked *= 4


@once_per_reading
def find_entries(prefixes: tuple[str, ...], terms: tuple[str, ...], enough: int) -> dict[str, list[str]]:
    """The keys of the entries that hold each term, under any of the prefixes, up to `enough` of them."""
    queries = [_any([prefix + term for prefix in prefixes]) for term in terms]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_POSTGRESQL_ENTRIES, [enough, queries])
        else:
            cursor.execute(_SQLITE_ENTRIES, [enough, json.dumps(queries)])
        return {
            term: keys.split(",") if keys else []
            for term, (keys,) in zip(terms, cursor.fetchall(), strict=True)
        }


def find_prefixes(entries: Mapping[str, list[str]]) -> dict[str, set[str]]:
    """The prefixes under which these entries, which a search has found in its own spaces, hold each term."""
    records = {term: {record_of(int(key)) for key in keys} for term, keys in entries.items()}
    rows = (
        Record.objects.visible_to(COMMAND_LINE)
        .filter(pk__in=any_of(set().union(*records.values())))
        .values_list("pk", "space", "store")
    )
    prefixes = {key: term_prefix(space, store) for key, space, store in rows}
    return {term: {prefixes[key] for key in keys if key in prefixes} for term, keys in records.items()}


def find_holders(groups: Sequence[Sequence[str]], keys: list[int]) -> list[set[int]]:
    """Return, for each group of prefixed terms, the records that hold one of them in one of these entries."""
    queries = list(map(_any, groups))
    holders: list[set[int]] = [set() for _ in groups]
    if groups and keys:
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute(_POSTGRESQL_HOLDERS, [queries, keys])
            else:
                cursor.execute(_SQLITE_HOLDERS, [json.dumps(queries), json.dumps(keys)])
            for place, pk in cursor.fetchall():
                holders[place].add(record_of(pk))
    return holders


def _any(terms: Sequence[str]) -> str:
    # Terms hold only letters and digits, so quoting them is all the escaping that they need.
    if connection.vendor == "postgresql":
        return " | ".join(f"'{term}'" for term in terms)
    return " OR ".join(f'"{term}"' for term in terms)


def _list_entries(records: Sequence[tuple[int, Draft | Record | Original]]) -> Iterator[tuple[int, str]]:
    """Yield each record's key and terms, which include those of its asks.

    An erased record has lost its asks by now, and a migration's model is no `Record` and has none.
    """
    keys = [key for key, record in records if isinstance(record, Record) and record.store in KNOWLEDGE]
    current = CueSet.objects.filter(record__in=any_of(keys), is_current=True)
    stored = dict(current.values_list("record", "when")) if keys else {}
    for key, record in records:
        when = record.when if isinstance(record, Draft) else stored.get(key)
        text = " ".join([*searchable_texts(record.text, record.data), *(when or {}).get("asks", ())])
        yield key, index_terms(term_prefix(record.space, record.store), text)


def _tsvector(terms: str) -> str:
    # Every term counts, but a tsvector may not pass 1 MB.
    bounded = terms.encode()[:700_000].decode(errors="ignore")
    return " ".join(f"'{term}':{min(n, _MAX_POSITION)}" for n, term in enumerate(bounded.split(), 1))
