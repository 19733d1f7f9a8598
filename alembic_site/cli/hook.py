"""How `alembic hook` is answered from the data folder. Django is loaded only for an event that needs it."""

from typing import Any


def ask_data_folder(event: dict[str, Any]) -> str:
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
