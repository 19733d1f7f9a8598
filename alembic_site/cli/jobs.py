from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, table
from alembic_client.text import counted
from alembic_site.cli.options import Group, Limit
from foundation.accounts.actors import COMMAND_LINE
from foundation.jobs import services
from foundation.jobs.results import read_results
from foundation.jobs.shapes import job_out
from operations.sweeper import recover

commands = Group("List and cancel jobs, and dismiss their failures.")


@commands.command("list")
def list_(limit: Limit = 20, as_json: Json = False) -> None:
    """List jobs, newest first."""
    recover()
    jobs = services.list_jobs(COMMAND_LINE)[: limit or None]
    results = read_results(jobs) if as_json else {}
    rows = [
        (
            job.pk,
            f"{job.created_at:%Y-%m-%d %H:%M}",
            "on hold" if job.is_put_off else job.state,
            job.title,
            job.remark,
        )
        for job in jobs
    ]
    emit(
        as_json,
        [job_out(job, results) for job in jobs if as_json],
        table(("Job", "When", "State", "Title", "Why"), rows, "No jobs."),
    )


@commands.command()
def cancel(job: int, as_json: Json = False) -> None:
    """Cancel a job that is queued or running."""
    emit(as_json, job_out(services.cancel_job(actor=COMMAND_LINE, job_id=job)), f"Cancelled job {job}.")


@commands.command()
def dismiss(as_json: Json = False) -> None:
    """Take the jobs that did not finish off everyone's Home page. They stay in the list."""
    count = services.dismiss_failures(actor=COMMAND_LINE)
    emit(as_json, {"dismissed": count}, f"Dismissed {counted(count, 'failure')}.")
