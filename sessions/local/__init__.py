"""The histories that lie on the machine where Alembic runs."""
