"""The commands that keep running. Each imports its slow parts only when it is chosen."""

from typing import Annotated

import typer

from alembic_site.cli.options import Group

commands = Group()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Add example employees, skills and history.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave jobs to `alembic worker`.")] = False,
) -> None:
    """Serve the dashboard and the API, with a worker."""
    from alembic_site import launcher
    from alembic_site.demo import add_examples

    if demo:
        add_examples()
    launcher.serve(host=host, port=port, with_worker=not no_worker)


@commands.command()
def worker(
    threads: Annotated[int, typer.Option(min=1, max=64, help="How many jobs to run at once.")] = 4,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
) -> None:
    """Run a worker for imports, online turns and schedules."""
    from alembic_site.worker import run_worker

    run_worker(threads=threads, supervised=supervised)
