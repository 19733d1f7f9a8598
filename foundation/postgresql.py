"""PostgreSQL's cursor. It is imported only on that database."""

from typing import Any, Self

from psycopg import ClientCursor

_PLANNED = ("SELECT", "WITH", "UPDATE", "DELETE", "(")
_SETTINGS = "SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; "


class ShortQueryCursor(ClientCursor[Any]):
    """PostgreSQL overrates a search's cost, and would spend longer compiling it or starting helpers than running it.

    The settings go in one message with each query, since behind PgBouncer a session's would reach other clients.
    """

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if not (isinstance(query, str) and query.lstrip().startswith(_PLANNED)):
            return super().execute(query, params, **options)
        super().execute(_SETTINGS + query, params, **options)
        while self.nextset():
            pass
        return self
