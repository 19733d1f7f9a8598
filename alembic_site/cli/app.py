"""The tree of commands."""

from importlib import import_module
from typing import Annotated

import typer

from alembic_site.cli.options import Group

# Each group's name, its module, and its name there. The commands of a group with no name stand at the top.
_GROUPS = (
    ("", "server", "commands"),
    ("demo", "server", "demo_commands"),
    ("", "doctor", "commands"),
    ("", "imports", "commands"),
    ("", "histories", "commands"),
    ("employee", "employees", "commands"),
    ("", "chat", "chat_command"),
    ("conversation", "chat", "commands"),
    ("approval", "chat", "approval_commands"),
    ("connector", "connectors", "commands"),
    ("webhook", "webhooks", "commands"),
    ("", "agents", "commands"),
    ("", "connect", "commands"),
    ("memory", "memory", "commands"),
    ("distill", "distill", "commands"),
    ("review", "review", "commands"),
    ("session", "sessions", "commands"),
    ("space", "spaces", "commands"),
    ("project", "projects", "commands"),
    ("secret", "secrets", "commands"),
    ("schedule", "schedules", "commands"),
    ("skill", "skills", "commands"),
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
_MODULES = {name: module for name, module, _ in _GROUPS if name} | {"import": "imports", "mcp": "agents"}


def assemble(first_word: str = "") -> Group:
    """Loading every module would take as long as many commands do, so a known first word loads only its own."""
    app = Group(
        "Turn a team's agent history into memory for AI employees. "
        "Imports write nothing without --write. Nothing reaches a model without --online."
    )
    app.callback()(_root)
    for name, module, attribute in _GROUPS:
        if _MODULES.get(first_word, module) == module:
            app.add_typer(getattr(import_module(f"alembic_site.cli.{module}"), attribute), name=name or None)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("alembic-hermes"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
