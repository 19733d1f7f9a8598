from importlib.metadata import version
from typing import Annotated

import typer

from alembic_site.cli import (
    agents,
    chat,
    doctor,
    employees,
    imports,
    jobs,
    memory,
    notes,
    people,
    projects,
    review,
    schedules,
    secrets,
    server,
    sessions,
    skills,
    spaces,
    spend,
    sso,
    triage,
)
from alembic_site.cli.options import Group

app = Group(
    "Turn a team's agent history into memory for AI employees. "
    "Imports write nothing without --write. Nothing reaches a model without --online."
)
app.add_typer(server.commands)
app.add_typer(doctor.commands)
app.add_typer(imports.commands)
app.add_typer(employees.commands, name="employee")
app.add_typer(chat.chat_command)
app.add_typer(chat.commands, name="conversation")
app.add_typer(agents.commands)
app.add_typer(memory.commands, name="memory")
app.add_typer(review.commands, name="review")
app.add_typer(sessions.commands, name="session")
app.add_typer(spaces.commands, name="space")
app.add_typer(projects.commands, name="project")
app.add_typer(secrets.commands, name="secret")
app.add_typer(schedules.commands, name="schedule")
app.add_typer(skills.commands, name="skill")
app.add_typer(triage.commands)
app.add_typer(notes.commands)
app.add_typer(spend.commands, name="spend")
app.add_typer(spend.prices, name="price")
app.add_typer(spend.models, name="model")
app.add_typer(jobs.commands, name="job")
app.add_typer(people.users, name="user")
app.add_typer(people.tokens, name="token")
app.add_typer(sso.commands, name="sso")


def _print_version(asked: bool) -> None:
    if asked:
        print(version("alembic-hermes"))
        raise typer.Exit


@app.callback()
def root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
