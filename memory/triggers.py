"""Memory is append-only because the database refuses anything else, but for a logged erasure or move.

The triggers are installed after every migration rather than by one, since Django rebuilds a SQLite table
to alter it, and its triggers go with the old copy. A migration that alters `memory_erasure`, `memory_move` or
`memory_requote`, which the others name, must drop them first.
"""

from django.db import connections, transaction

from alembic_client.names import ERASED

REFUSAL = "Memory is append-only"
# For each table, the sets of columns that may change together, and when each may.
TABLES: dict[str, dict[tuple[str, ...], str]] = {
    "memory_record": {
        ("text", "data"): f"NEW.text = '{ERASED}' AND OLD.text <> '{ERASED}' "
        "AND EXISTS (SELECT 1 FROM memory_erasure WHERE record_id = OLD.id)",
        ("claim",): f"NEW.claim IS NULL AND OLD.text = '{ERASED}'",
        ("data", "session"): "EXISTS (SELECT 1 FROM memory_requote WHERE record_id = OLD.id AND is_open)",
        (
            "agent",
            "ident",
        ): "EXISTS (SELECT 1 FROM memory_move WHERE source = OLD.agent AND target = NEW.agent "
        "AND ident = NEW.ident AND id = (SELECT max(id) FROM memory_move WHERE record_id = OLD.id))",
    },
    "memory_event": {
        (
            "reason",
        ): "NEW.reason = '' AND EXISTS (SELECT 1 FROM memory_erasure WHERE record_id = OLD.record_id)",
    },
    "memory_erasure": {},
    "memory_move": {},
    "accounts_audit": {},
}


def install_triggers(using: str = "default", **_: object) -> None:
    connection = connections[using]
    if not {*TABLES, "memory_requote"} <= set(connection.introspection.table_names()):
        return
    statements, same = (
        (_postgresql, "IS NOT DISTINCT FROM") if connection.vendor == "postgresql" else (_sqlite, "IS")
    )
    with transaction.atomic(using), connection.cursor() as cursor:
        for table, changes in TABLES.items():
            columns = [one.name for one in connection.introspection.get_table_description(cursor, table)]
            cases = (
                " AND ".join(
                    [when, *(f'NEW."{one}" {same} OLD."{one}"' for one in columns if one not in free)]
                )
                for free, when in changes.items()
            )
            for statement in statements(table, " OR ".join(f"({case})" for case in cases) or "1 = 0"):
                cursor.execute(statement)


def _sqlite(table: str, allowed: str) -> list[str]:
    refuse = f"SELECT RAISE(ABORT, '{REFUSAL}')"
    return [
        *(f"DROP TRIGGER IF EXISTS {table}_no_{action}" for action in ("update", "delete")),
        f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} WHEN NOT ({allowed}) BEGIN {refuse}; END",
        f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} BEGIN {refuse}; END",
    ]


def _postgresql(table: str, allowed: str) -> list[str]:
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
