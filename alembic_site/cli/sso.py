from enum import StrEnum
from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_site.addresses import link_to
from alembic_site.cli.options import Group
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import Role
from foundation.accounts.sso import CALLBACK_PATH, identities, policy
from foundation.accounts.sso.shapes import SsoOut, domain_out, identity_out, sso_out

commands = Group("Single sign-on: who may join, and whether passwords work.")


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


def _read() -> SsoOut:
    return sso_out(policy.list_domains(actor=COMMAND_LINE), link_to(CALLBACK_PATH))


@commands.command()
def show(as_json: Json = False) -> None:
    """Show the provider, the redirect address to register with it, and the domains that may join."""
    sso = _read()
    passwords = "on" if sso["passwords"] else "off"
    if sso["passwords"] and sso["passwords_off_by"]:
        passwords = "off wherever single sign-on is set up"
    rows = [(one["domain"], one["role"]) for one in sso["domains"]]
    lines = [
        f"Provider: {sso['issuer'] or 'none, since ALEMBIC_OIDC_ISSUER is not set here'}",
        f"Redirect address: {sso['redirect_uri']}",
        f"Passwords: {passwords}",
        "",
        table(("Domain", "Role"), rows, "No domain may join, so people need an invitation."),
    ]
    emit(as_json, sso, "\n".join(lines))


@commands.command()
def allow(
    domain: str, role: Annotated[Role, typer.Option(case_sensitive=False)], as_json: Json = False
) -> None:
    """Let anyone with a verified address at exactly this domain join."""
    allowed = policy.allow_domain(actor=COMMAND_LINE, domain=domain, role=role)
    emit(as_json, domain_out(allowed), f"People at {allowed.name} now join as {allowed.role}s.")


@commands.command()
def remove(domain: str, as_json: Json = False) -> None:
    """Stop people joining from a domain. Those who have joined stay."""
    removed = policy.remove_domain(actor=COMMAND_LINE, domain=domain)
    emit(as_json, domain_out(removed), f"Nobody else can join from {removed.name}.")


@commands.command()
def passwords(state: Annotated[Switch, typer.Argument(case_sensitive=False)], as_json: Json = False) -> None:
    """Turn passwords on or off."""
    policy.set_passwords(actor=COMMAND_LINE, enabled=state == Switch.ON)
    emit(as_json, _read(), f"Passwords are {state}.")


@commands.command("identities")
def list_identities(as_json: Json = False) -> None:
    """List the accounts at the provider that are linked to people."""
    found = list(identities.list_identities(actor=COMMAND_LINE))
    rows = [(one.user.name, one.email, one.subject, one.issuer) for one in found]
    emit(
        as_json,
        [identity_out(one) for one in found],
        table(("User", "Address", "Subject", "Issuer"), rows, "Nobody has linked an account."),
    )


@commands.command()
def unlink(name: str, as_json: Json = False) -> None:
    """Unlink a person's account at the provider, and end their sign-ins."""
    identity = identities.unlink_identity(actor=COMMAND_LINE, name=name)
    emit(as_json, identity_out(identity), f"Unlinked {identity.user.name}'s account.")
