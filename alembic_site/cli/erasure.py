from alembic_site.cli.output import emit, fail
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.text import counted
from foundation.jobs.models import Job
from foundation.jobs.running import carry_out
from foundation.jobs.services import get_job

_SHOWN = 20


def finish_erasure(job: Job, as_json: bool) -> None:
    carry_out(job.pk)
    report = get_job(job.pk, COMMAND_LINE).result or fail(get_job(job.pk, COMMAND_LINE).error)
    lines = [
        f"Erased {counted(report['records'], 'record')}, and scrubbed {counted(report['runs'], 'run')} "
        f"and {counted(report['chats'], 'chat')}.",
        *(
            f"{one['agent']}'s session {one['id']} still has {one['turns']:,} of its turns."
            for one in report["sessions"]
        ),
    ]
    for key, lead in (("copies", "Its text is still in"), ("mentions", "A rare word of it is in")):
        lines += [f"{lead} {one['agent']}'s record {one['id']}." for one in report[key][:_SHOWN]]
        if (more := report[f"{key}_total"] - _SHOWN) > 0:
            lines.append(f"{lead} {counted(more, 'more record')}.")
    emit(
        as_json,
        report,
        "\n".join([*lines, "Rewordings, backups, exports and the provider's copies were not searched."]),
    )
