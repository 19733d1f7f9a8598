import sys
from typing import Annotated, Literal

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, note, table
from alembic_client.text import counted
from alembic_site.addresses import link_to
from alembic_site.cli.options import Group
from employees.services import get_employee
from foundation.accounts import people
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import Role, Scope, User
from foundation.accounts.shapes import new_token_out, person_out, token_out
from foundation.accounts.tokens import create_token, list_tokens, revoke_token
from operations.opening.services import History, add_person, list_exposed

users = Group("Add people and change their access.")
tokens = Group("Create and revoke API tokens.")


@users.command()
def add(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)],
    history: Annotated[
        History | None, typer.Option(help="For a second person: what becomes of the sessions in open spaces.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a person, and print the one-time link that sets their password."""
    exposed = list_exposed().count() if history is None and User.objects.exists() else 0
    warning = f"{name} will be able to read {counted(exposed, 'session')} in open spaces."
    if exposed and sys.stdin.isatty() and not as_json:
        question = f"{warning} Move them to the first person's private space?"
        history = History.PRIVATE if typer.confirm(question, default=True, err=True) else History.OPEN
    user, path = add_person(actor=COMMAND_LINE, name=name, role=role, history=history)
    if exposed and history is None:
        note(f"{warning} Before you send the link, `alembic session move` can take them to a private space.")
    emit(as_json, {**person_out(user), "link": link_to(path)}, link_to(path))


@users.command()
def link(name: str, as_json: Json = False) -> None:
    """Print a new one-time link, for a lost link or a forgotten password. It works with passwords off."""
    address = link_to(people.renew_link(actor=COMMAND_LINE, name=name))
    emit(as_json, {"link": address}, address)


@users.command()
def change(
    name: str,
    role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
    active: Annotated[
        bool | None,
        typer.Option("--enable/--disable", help="Disabling ends sign-ins, tokens and links for good."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a person's role, or disable them."""
    user = people.change_person(actor=COMMAND_LINE, name=name, role=role, active=active)
    advice = "" if user.is_active else f" `alembic user settle {user.name}` shows what they leave."
    emit(as_json, person_out(user), f"{user.name}: {people.describe_access(user)}.{advice}")


@users.command()
def settle(
    name: str,
    drop: Annotated[
        bool, typer.Option("--drop-transcripts", help="Erase those of their private spaces.")
    ] = False,
    work: Annotated[
        Literal["keep", "take", "stop"], typer.Option(help="For their schedules and orders.")
    ] = "keep",
    as_json: Json = False,
) -> None:
    """Show or settle the private spaces, schedules and standing orders that a disabled person leaves."""
    from foundation.jobs.runner import carry_out
    from operations.retention import leaving  # Slow to import.

    for job in leaving.settle(
        actor=COMMAND_LINE, name=name, space="drop" if drop else "keep", work=work, inline=True
    ):
        carry_out(job.pk)
    left = leaving.list_left(actor=COMMAND_LINE, name=name)
    lines = [
        *(f"The space {one['agent']} has {counted(one['sessions'], 'session')}." for one in left["spaces"]),
        *(f"Schedule {key} is in their name." for key in left["schedules"]),
        *(f"The standing order of {space} is in their name." for space in left["orders"]),
    ]
    emit(as_json, left, "\n".join(lines) or "Nothing is left to settle.")


@users.command("list")
def list_users(as_json: Json = False) -> None:
    """List people."""
    found = [person_out(user) for user in people.list_people(actor=COMMAND_LINE)]
    rows = [
        (
            p["name"],
            p["role"],
            _describe_state(is_active=p["active"], has_joined=p["joined"]),
            p.get("link_made_by") or "",
        )
        for p in found
    ]
    emit(
        as_json,
        found,
        table(("Name", "Role", "State", "Link made by"), rows, "Nobody yet. Try `alembic user add`."),
    )


@tokens.command()
def create(
    name: Annotated[str, typer.Argument(help="The person whose role the token has.")],
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    scope: Annotated[
        Scope, typer.Option(case_sensitive=False, help="An agent's can't review or spend.")
    ] = Scope.FULL,
    employee: Annotated[
        str, typer.Option(metavar="ID", help="With --scope agent, the only employee it opens.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Create a token."""
    token, secret = create_token(
        actor=COMMAND_LINE,
        name=name,
        label=label,
        scope=scope,
        employee=employee and get_employee(employee).slug,
    )
    emit(as_json, new_token_out(token, secret), secret)
    if not as_json:
        note("Copy it now. It is not stored, so it can't be shown again.")


@tokens.command("list")
def list_(as_json: Json = False) -> None:
    """List tokens."""
    found = list_tokens(actor=COMMAND_LINE)
    rows = [
        (t.pk, t.user.name, f"{t.prefix}…", "revoked" if t.revoked_at else t.scope, t.made_by or "", t.label)
        for t in found
    ]
    emit(
        as_json,
        [token_out(token) for token in found],
        table(("Id", "User", "Token", "Scope", "Made by", "Label"), rows, "No tokens."),
    )


@tokens.command()
def revoke(token_id: Annotated[int, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Revoke a token."""
    emit(
        as_json, token_out(revoke_token(actor=COMMAND_LINE, token_id=token_id)), f"Revoked token {token_id}."
    )


def _describe_state(*, is_active: bool, has_joined: bool) -> str:
    if not is_active:
        return "disabled"
    return "joined" if has_joined else "invited"
