"""All that a laptop runs, with no Django: readers, masking, the hook, capture and the commands for a server."""

__version__ = "0.1.0"
USER_AGENT = f"alembic/{__version__}"
