from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    # Contentless, since the records' table has the text.
    "sqlite": ["CREATE VIRTUAL TABLE memory_index USING fts5(terms, content='', tokenize='ascii')"],
    "postgresql": [
        "CREATE TABLE memory_index (rowid bigint PRIMARY KEY, terms tsvector NOT NULL)",
        "CREATE INDEX memory_index_terms ON memory_index USING gin (terms)",
    ],
}


def create_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memory", "0001_initial")]
    operations = [migrations.RunPython(create_index)]
