"""Memory is append-only because the database refuses anything else, but for an erasure that has its tombstone.

The triggers are installed after every migration rather than by one, since Django rebuilds a SQLite table
to alter it, and its triggers go with the old copy. A migration that alters `memory_erasure`, which the
others name, must drop them first.
"""

from django.db import connections, transaction

from memory.core.records import ERASED

REFUSAL = "Memory is append-only"
# For each table, the columns that an erasure may change, and when it may.
TABLES = {
    "memory_record": (
        {"text", "data"},
        f"NEW.text = '{ERASED}' AND OLD.text <> '{ERASED}' "
        "AND EXISTS (SELECT 1 FROM memory_erasure WHERE record_id = OLD.id)",
    ),
    "memory_event": (
        {"reason"},
        "NEW.reason = '' AND EXISTS (SELECT 1 FROM memory_erasure WHERE record_id = OLD.record_id)",
    ),
    "memory_erasure": (set(), "1 = 0"),
}


def install_triggers(using: str = "default", **_: object) -> None:
    connection = connections[using]
    if not set(TABLES) <= set(connection.introspection.table_names()):
        return
    statements = _postgresql if connection.vendor == "postgresql" else _sqlite
    with transaction.atomic(using), connection.cursor() as cursor:
        for table, (erasable, is_erasure) in TABLES.items():
            columns = connection.introspection.get_table_description(cursor, table)
            fixed = [f'"{column.name}"' for column in columns if column.name not in erasable]
            for statement in statements(table, fixed, is_erasure):
                cursor.execute(statement)


def _sqlite(table: str, fixed: list[str], is_erasure: str) -> list[str]:
    allowed = " AND ".join([is_erasure, *(f"NEW.{column} IS OLD.{column}" for column in fixed)])
    refuse = f"SELECT RAISE(ABORT, '{REFUSAL}')"
    return [
        *(f"DROP TRIGGER IF EXISTS {table}_no_{action}" for action in ("update", "delete")),
        f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} WHEN NOT ({allowed}) BEGIN {refuse}; END",
        f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} BEGIN {refuse}; END",
    ]


def _postgresql(table: str, fixed: list[str], is_erasure: str) -> list[str]:
    allowed = " AND ".join(
        [is_erasure, *(f"NEW.{column} IS NOT DISTINCT FROM OLD.{column}" for column in fixed)]
    )
    return [
        f"CREATE OR REPLACE FUNCTION {table}_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF TG_OP = 'UPDATE' THEN IF {allowed} THEN RETURN NEW; END IF; END IF; "
        f"RAISE EXCEPTION '{REFUSAL}' USING ERRCODE = 'integrity_constraint_violation'; END $$",
        *(
            f"CREATE OR REPLACE TRIGGER {table}_no_{action} BEFORE {action} ON {table} "
            f"FOR EACH {scope} EXECUTE FUNCTION {table}_guard()"
            for action, scope in (("update", "ROW"), ("delete", "ROW"), ("truncate", "STATEMENT"))
        ),
    ]
