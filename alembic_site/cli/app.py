"""The tree of commands."""

from importlib import import_module

import typer

from alembic_client.cli.app import TOP_MODULES, make_root

# Each group's name, its module, and its name there. The commands of a group with no name stand at the top.
_GROUPS = (
    ("", "start", "commands"),
    ("", "server", "commands"),
    ("demo", "server", "demo_commands"),
    ("", "histories", "commands"),
    ("employee", "employees", "commands"),
    ("", "chat", "chat_command"),
    ("conversation", "chat", "commands"),
    ("approval", "chat", "approval_commands"),
    ("connector", "connectors", "commands"),
    ("webhook", "webhooks", "commands"),
    ("memory", "memory", "commands"),
    ("distill", "distill", "commands"),
    ("review", "review", "commands"),
    ("report", "reports", "commands"),
    ("anchor", "anchors", "commands"),
    ("session", "sessions", "commands"),
    ("space", "spaces", "commands"),
    ("project", "projects", "commands"),
    ("secret", "secrets", "commands"),
    ("schedule", "schedules", "commands"),
    ("skill", "skills", "commands"),
    ("", "progress", "commands"),
    ("clutter", "progress", "clutter_commands"),
    ("", "audit", "commands"),
    ("", "triage", "commands"),
    ("", "notes", "commands"),
    ("spend", "spend", "commands"),
    ("price", "spend", "prices"),
    ("model", "spend", "models"),
    ("job", "jobs", "commands"),
    ("user", "people", "users"),
    ("token", "people", "tokens"),
    ("sso", "sso", "commands"),
)
_TREE = (
    *((name, f"alembic_site.cli.{module}", attribute) for name, module, attribute in _GROUPS),
    *(("", module, "commands") for module in TOP_MODULES),
)
_MODULES = {name: module for name, module, _ in _TREE if name}
_MODULES |= {"import": "alembic_client.cli.imports", "mcp": "alembic_client.cli.agents"}


def assemble(first_word: str = "") -> typer.Typer:
    """Build the tree. A known first word loads only its own module, since loading all of them is slow."""
    app = make_root(
        "Turn a team's agent history into memory for AI employees. "
        "Imports write nothing without --write. Nothing reaches a model without --online."
    )
    for name, module, attribute in _TREE:
        if _MODULES.get(first_word, module) == module:
            app.add_typer(getattr(import_module(module), attribute), name=name or None)
    return app
