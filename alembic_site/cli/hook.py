"""`alembic hook`. It is never in an agent's way: whatever happens, it ends with 0 in time, and only logs a failure."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from alembic_client import hook
from alembic_client.laptop import log_failure

PATIENCE_SECONDS = 1.8


def run_hook(arguments: Sequence[str]) -> NoReturn:
    deadline, ending = time.monotonic() + PATIENCE_SECONDS, threading.Lock()

    def end(output: str = "", failure: str = "") -> NoReturn:
        ending.acquire()
        with suppress(Exception):
            if failure:
                log_failure(failure)
            sys.stdout.write(output)
            sys.stdout.flush()
        os._exit(0)

    threading.Timer(
        PATIENCE_SECONDS, end, ["", f"There was no answer within {PATIENCE_SECONDS} seconds."]
    ).start()
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        end(hook.respond(arguments, sys.stdin.buffer, deadline, _ask_here))
    except BaseException as error:
        end(failure=f"{type(error).__name__}: {error}")


def _ask_here(event: dict[str, Any]) -> str:
    import gc

    import django

    gc.disable()
    django.setup()
    from alembic_client.capture import start_detached
    from alembic_site.config import create_home
    from coding_agents.context import HookEvent, deliver
    from foundation.accounts.actors import COMMAND_LINE
    from foundation.core.validation import validate
    from operations.database import needs_migrating

    create_home()
    if needs_migrating():  # Any command does that first. It may take longer than a hook is given.
        start_detached("alembic_site", "job", "list")
        raise RuntimeError("The data folder is being upgraded. Memory arrives again when that has ended.")
    return deliver(COMMAND_LINE, validate(HookEvent, event))
