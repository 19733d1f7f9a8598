"""The `alembic` command. Its modules are thin callers of the same services as the pages and the API."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "alembic_site.settings"
    if (
        sys.argv[1:2] == ["hook"] and "--help" not in sys.argv
    ):  # It runs before every prompt, and must never fail.
        from alembic_site.cli.hook import run_hook

        run_hook(sys.argv[2:])
    import django

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # As Ctrl+C, which ends a job in good order.
    gc.disable()  # Start-up makes many objects and no garbage.
    with _errors_as_one_line():
        django.setup()
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    run(sys.argv[1:])


def run(arguments: Sequence[str]) -> None:
    from alembic_site.cli.app import assemble  # Models can be imported only once Django is set up.

    with _errors_as_one_line():
        assemble(*arguments[:1])(args=arguments, prog_name="alembic")


@contextmanager
def _errors_as_one_line() -> Iterator[None]:
    from django.db import Error as DatabaseError

    from alembic_client.errors import AlembicError
    from alembic_site.cli.output import fail

    try:
        yield
    except AlembicError as error:
        fail(str(error))
    except DatabaseError as error:
        fail(f"The database failed: {str(error).strip()}. Check ALEMBIC_HOME or ALEMBIC_DATABASE_URL.")
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
