from alembic_site.cli.output import emit, fail
from foundation.core.text import counted
from foundation.jobs.models import Job
from foundation.jobs.services import get_job
from operations.erasure.services import purge

_SHOWN = 20


def finish_erasure(job: Job, as_json: bool) -> None:
    purge(job.pk)
    report = get_job(job.pk).result or fail(get_job(job.pk).error)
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
