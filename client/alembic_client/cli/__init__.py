"""The `alembic` command of a laptop. The server's command adds its own commands and a data folder to these."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from alembic_client.hook import is_hook_call, run_hook


def main() -> None:
    arguments = sys.argv[1:]
    if is_hook_call(arguments):
        run_hook(arguments[1:])
    from alembic_client.cli.app import assemble, refuse_server_command  # Too slow for a hook to import.

    prepare_process()
    with errors_as_one_line():
        refuse_server_command(arguments)
        assemble()(args=arguments, prog_name="alembic")


def prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # As Ctrl+C, which ends a job in good order.


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    from alembic_client.cli.output import fail
    from alembic_client.errors import AlembicError

    try:
        yield
    except AlembicError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
