"""The client's tree of commands, which the server's tree includes."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from alembic_client import __version__
from alembic_client.cli.options import Group
from alembic_client.errors import Conflict
from alembic_client.installing import describe_server_only

# The modules whose `commands` stand at the top of both trees.
TOP_MODULES = tuple(
    f"alembic_client.cli.{name}"
    for name in ("doctor", "imports", "agents", "check", "verify", "why", "connect")
)
SERVER_COMMANDS = {
    "anchor", "approval", "audit", "backup", "chat", "clutter", "progress",
    "connector", "conversation", "demo", "distill auto", "distill cues",
    "employee archive", "employee export", "employee hire", "employee import", "employee list", "employee restore",
    "employee run", "employee runs", "employee show", "histories", "index", "job", "memory", "model",
    "notes", "price", "project", "report", "restore", "review", "schedule", "secret", "serve", "session", "skill",
    "space", "spend", "sso", "start", "token", "triage", "user", "webhook", "worker",
}  # fmt: skip


def assemble() -> Group:
    from alembic_client.cli import agents, distill

    app = make_root("Connect this machine's coding agents to a team's Alembic server.")
    for module in TOP_MODULES:
        app.add_typer(import_module(module).commands)
    app.add_typer(distill.commands, name="distill")
    app.add_typer(agents.employee_commands, name="employee")
    return app


def refuse_server_command(arguments: Sequence[str]) -> None:
    for name in (" ".join(arguments[:1]), " ".join(arguments[:2])):
        if name in SERVER_COMMANDS:
            raise Conflict(describe_server_only(f"`alembic {name}`"))


def make_root(help: str) -> Group:
    app = Group(help)
    app.callback()(_root)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
