"""The server's `alembic` command. Its modules are thin callers of the same services as the pages and the API."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from alembic_client.cli import errors_as_one_line, prepare_process
from alembic_client.hook import is_hook_call, run_hook
from alembic_site.cli.hook import Folder

if TYPE_CHECKING:
    from alembic_client.store import DataFolder


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "alembic_site.settings"
    if is_hook_call(sys.argv[1:]):
        run_hook(sys.argv[2:], Folder())
    import django

    prepare_process()
    gc.disable()  # Start-up makes many objects and no garbage.
    with _errors_as_one_line():
        django.setup()
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    atexit.register(gc.freeze)  # Or Python would search all that is left for garbage, only to exit.
    run(sys.argv[1:])


def run(arguments: Sequence[str]) -> None:
    from alembic_site.cli.app import assemble  # Models can be imported only once Django is set up.

    with _errors_as_one_line():
        assemble(*arguments[:1])(args=arguments, prog_name="alembic", obj=_open_data_folder)


def _open_data_folder() -> "DataFolder":
    from alembic_site.cli.folder import LocalFolder  # Only the client's commands need it.

    return LocalFolder()


@contextmanager
def _errors_as_one_line() -> Iterator[None]:
    from django.db import Error as DatabaseError

    from alembic_client.cli.output import fail

    try:
        with errors_as_one_line():
            yield
    except DatabaseError as error:
        fail(f"The database failed: {str(error).strip()}. Check ALEMBIC_HOME or ALEMBIC_DATABASE_URL.")
