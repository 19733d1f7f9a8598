from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json
from alembic_client.cli.output import emit, fail, progress_bar
from alembic_client.text import counted
from alembic_site.addresses import link_to
from alembic_site.cli.erasure import KeepShared, WithShared, choose_shared, finish_erasure
from alembic_site.cli.options import Group, Reason
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job
from operations.secrets import services
from operations.secrets.shapes import finding_out

commands = Group("Find secrets in what is already stored, and erase them.")
ScanId = Annotated[int, typer.Argument(metavar="SCAN", min=1, max=2**63 - 1, help="The scan's job.")]


@commands.command()
def scan(
    space: Agent = "",
    after: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The `next` of an earlier scan.")] = 0,
    as_json: Json = False,
) -> None:
    """Search stored records with today's masking rules. It changes none of them."""
    job = services.start_scan(actor=COMMAND_LINE, space=space, after=after, inline=True)
    with progress_bar() as progress:
        carry_out(job.pk, progress=progress)
    if error := get_job(job.pk, COMMAND_LINE).error:
        fail(error)
    show(job.pk, as_json)


@commands.command()
def show(job: ScanId, as_json: Json = False) -> None:
    """List a scan's findings that are not yet erased, with their secrets masked."""
    done = services.get_scan(job, COMMAND_LINE)
    findings = [finding_out(record, COMMAND_LINE) for record in services.list_findings(done, COMMAND_LINE)]
    report = {"job": job, **(done.result or {}), "findings": findings}
    lines = [f"{one['agent']}  {one['id']}  {'  '.join(one['excerpts'])}" for one in findings]
    lines.append(
        f"Scan {job} read {counted(report['records'], 'record')}, and found secrets in {report['found']:,}."
    )
    if findings:
        lines.append(
            f"Erase with `alembic secret erase {job} ID... --reason TEXT`, or with --all for every ID."
        )
    lines += [
        f"The {one['what']} at {link_to(one['path'])} holds a secret too: {', '.join(one['kinds'])}."
        for one in report.get("elsewhere", ())
    ]
    if report["next"]:
        lines.append(f"Not all are listed. Scan again with `--after {report['next']}` for the rest.")
    emit(as_json, report, "\n".join(lines))


@commands.command()
def erase(
    job: ScanId,
    reason: Reason,
    idents: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Records that it lists.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every record that it lists.")] = False,
    space: Agent = "",
    keep_shared: KeepShared = False,
    with_shared: WithShared = False,
    as_json: Json = False,
) -> None:
    """Erase records that a scan found, whole and for good."""
    if every == bool(idents):
        raise typer.BadParameter("Give either the records' ids or --all.")
    shared = choose_shared(keep_shared, with_shared)
    chosen = services.choose_findings(services.get_scan(job, COMMAND_LINE), space, idents or None)
    finish_erasure(
        services.erase_findings(
            actor=COMMAND_LINE, job_id=job, chosen=chosen, reason=reason, shared=shared, inline=True
        ),
        as_json,
    )
