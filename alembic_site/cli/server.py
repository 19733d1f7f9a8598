"""An operator's commands. Each imports its slow parts only when it is chosen."""

from pathlib import Path
from typing import Annotated

import typer

from alembic_client.cli.options import Json
from alembic_client.cli.output import emit, fail, note, progress_bar
from alembic_client.text import counted
from alembic_site.cli.options import Group

commands = Group()
demo_commands = Group("Manage the examples that `alembic serve --demo` adds.")


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Add made-up examples of the whole product.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave jobs to `alembic worker`.")] = False,
) -> None:
    """Serve the dashboard and the API, with a worker."""
    from alembic_site import launcher
    from operations.demo import add_examples

    if demo and not add_examples():
        note("Examples have been removed from this installation, so --demo adds none.")
    launcher.serve(host=host, port=port, with_worker=not no_worker)


@demo_commands.command("remove")
def remove_demo(as_json: Json = False) -> None:
    """Remove the example records, sessions, employees and skills, for good."""
    from foundation.accounts.actors import COMMAND_LINE
    from foundation.jobs.runner import carry_out
    from foundation.jobs.services import get_job
    from operations.demo.removing import remove_examples
    from operations.demo.shapes import removal_out

    examples, job = remove_examples(actor=COMMAND_LINE, inline=True)
    if job:
        carry_out(job.pk)
        if error := get_job(job.pk, COMMAND_LINE).error:
            fail(error)
    counts = [
        counted(len(examples.records), "record"),
        counted(len(examples.sessions), "session"),
        counted(len(examples.employees), "employee"),
        counted(len(examples.skills), "skill"),
    ]
    emit(as_json, removal_out(examples, job), f"Removed the examples: {', '.join(counts)}.")


@commands.command()
def worker(
    threads: Annotated[int, typer.Option(min=1, max=64, help="How many imports to run at once.")] = 4,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
) -> None:
    """Run a worker for imports, online turns and schedules."""
    from alembic_site.worker import run_worker

    run_worker(threads=threads, supervised=supervised)


@commands.command()
def backup(file: Path, as_json: Json = False) -> None:
    """Write everything to one file. The server may keep running."""
    from operations.backup import back_up

    rows = back_up(file.expanduser())
    emit(as_json, {"file": str(file), "rows": rows}, f"Wrote {counted(sum(rows.values()), 'row')} to {file}.")


@commands.command()
def restore(file: Path, as_json: Json = False) -> None:
    """Fill an empty store from a backup, on either database."""
    from operations.backup import restore

    rows = restore(file.expanduser())
    emit(as_json, {"file": str(file), "rows": rows}, f"Restored {counted(sum(rows.values()), 'row')}.")


@commands.command()
def index(as_json: Json = False) -> None:
    """Fetch the embedding model if it is missing, and embed all that waits. A server does this by itself."""
    from memory.search.embedding import embed_all, explain_index

    with progress_bar() as progress:
        state = embed_all(progress)
    emit(
        as_json,
        state,
        explain_index() or f"{state['model']} has embedded {counted(state['indexed'], 'record')}.",
    )
