from typing import Annotated

import typer

from alembic_client.cli.output import emit, fail
from alembic_client.errors import Invalid
from alembic_client.text import counted
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs.models import Job
from foundation.jobs.results import read_result
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job
from memory.erasure.reach import SharedChoice
from operations.erasure.choosing import read_choice

_SHOWN = 20
KeepShared = Annotated[
    bool, typer.Option("--keep-shared", help="Leave the shared and approved records that it reaches.")
]
WithShared = Annotated[bool, typer.Option("--with-shared", help="Erase those too, for everyone.")]


def choose_shared(keep_shared: bool, with_shared: bool) -> SharedChoice | None:
    try:
        return read_choice(keep_shared, with_shared)
    except Invalid as error:
        raise typer.BadParameter(str(error)) from None


def finish_erasure(job: Job, as_json: bool) -> None:
    carry_out(job.pk)
    job = get_job(job.pk, COMMAND_LINE)
    report = read_result(job) or fail(job.error)
    lines = [
        f"Erased {counted(report['records'], 'record')}, and scrubbed {counted(report['runs'], 'run')} "
        f"and {counted(report['chats'], 'chat')}.",
        *(
            f"{one['agent']}'s session {one['id']} still has {one['turns']:,} of its turns."
            for one in report["sessions"]
        ),
    ]
    for key, how in (("kept", "with its quotes"), ("requoted", "without its quotes of the erased text")):
        lines += [f"Kept {one['agent']}'s record {one['id']}, {how}." for one in report.get(key, ())]
    for key, lead in (("copies", "Its text is still in"), ("mentions", "A rare word of it is in")):
        lines += [f"{lead} {one['agent']}'s record {one['id']}." for one in report[key][:_SHOWN]]
        if (more := report[f"{key}_total"] - _SHOWN) > 0:
            lines.append(f"{lead} {counted(more, 'more record')}.")
    lines += [
        f"Its text is still in the skill {name}, which everyone can read. Remove it with all its versions."
        for name in report.get("skills", ())
    ]
    if rewrite := report.get("rewrite"):
        when = f"A worker rewrites them after {rewrite['due_at']}."
        if rewrite["obstacle"]:
            when = f"{rewrite['obstacle']} A worker, or else your next command, tries again."
        lines.append(f"The text may still be in the free space of the database's files. {when}")
    emit(
        as_json,
        report,
        "\n".join([*lines, "Rewordings, backups, exports and the provider's copies were not searched."]),
    )
