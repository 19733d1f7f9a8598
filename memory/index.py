"""The full-text index: FTS5 on SQLite and a tsvector on PostgreSQL, over the same terms."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from memory.core.records import ERASED, Draft, searchable_texts
from memory.core.terms import agent_prefix, index_terms
from memory.models import Record

_MAX_POSITION = 16_383  # PostgreSQL's.

_SQLITE_RANKING = """
    SELECT rowid FROM memory_index WHERE memory_index MATCH %s AND ({allowed}) IS NOT NULL
    ORDER BY bm25(memory_index), rowid DESC LIMIT %s
"""
# ts_rank alone doesn't know which terms are rare, so each term's rank is weighted as BM25 would.
_POSTGRESQL_RANKING = """
    SELECT rowid FROM (
        SELECT rowid, sum(rank * ln(1 + (greatest(total, hits) - hits + 0.5) / (hits + 0.5)) ORDER BY term) AS score
        FROM (
            SELECT term, rowid, ts_rank(terms, term, 1) AS rank, count(*) OVER (PARTITION BY term) AS hits
            FROM unnest(%s::tsquery[]) AS term JOIN memory_index ON terms @@ term
        ) AS matches, (SELECT sum(count) AS total FROM memory_tally) AS size
        GROUP BY rowid
    ) AS memory_index
    WHERE ({allowed}) IS NOT NULL ORDER BY score DESC, rowid DESC LIMIT %s
"""


def index_records(records: Iterable[tuple[int, Draft | Record]]) -> None:
    rows = [(key, _terms_of(record)) for key, record in records if record.text != ERASED]
    if connection.vendor == "postgresql":
        rows = [(pk, _tsvector(terms)) for pk, terms in rows]
    with connection.cursor() as cursor:
        cursor.executemany("INSERT INTO memory_index (rowid, terms) VALUES (%s, %s)", rows)


def remove_record(record: Record) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DELETE FROM memory_index WHERE rowid = %s", [record.pk])
        elif record.text != ERASED:  # A contentless index must be told the very terms that it was given.
            statement = "INSERT INTO memory_index (memory_index, rowid, terms) VALUES ('delete', %s, %s)"
            cursor.execute(statement, [record.pk, _terms_of(record)])


def compact() -> None:
    """FTS5 keeps a removed record's terms until its segments are merged."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")


def rank(records: QuerySet[Record], *, agents: Sequence[str], terms: Sequence[str], limit: int) -> list[int]:
    """The primary keys of those of `records` that hold any of the terms, best first."""
    scoped = [agent_prefix(agent) + term for agent in agents for term in terms]
    if not scoped:
        return []
    this_one = records.filter(pk=RawSQL("memory_index.rowid", [])).order_by().values("pk")
    allowed, parameters = this_one.query.sql_with_params()
    query: str | list[str]
    # Terms hold only letters and digits, so quoting them is all the escaping that they need.
    if connection.vendor == "postgresql":
        ranking, query = _POSTGRESQL_RANKING, [f"'{term}'" for term in scoped]
    else:
        ranking, query = _SQLITE_RANKING, " OR ".join(f'"{term}"' for term in scoped)
    with connection.cursor() as cursor:
        cursor.execute(ranking.format(allowed=allowed), [query, *parameters, limit])
        return [pk for (pk,) in cursor.fetchall()]


def _terms_of(record: Draft | Record) -> str:
    return index_terms(record.agent, " ".join(searchable_texts(record.text, record.data)))


def _tsvector(terms: str) -> str:
    # Every term counts, but a tsvector may not pass 1 MB.
    bounded = terms.encode()[:700_000].decode(errors="ignore")
    return " ".join(f"'{term}':{min(n, _MAX_POSITION)}" for n, term in enumerate(bounded.split(), 1))
