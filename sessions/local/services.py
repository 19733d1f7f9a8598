"""Listing them, and starting the preview of some. Nothing is read until somebody asks for that."""

import shlex
from collections.abc import Collection
from datetime import UTC, datetime

from django.conf import settings
from typing_extensions import TypedDict

from alembic_client.errors import Forbidden, Invalid, NotFound
from alembic_client.files.inputs import File
from alembic_client.histories.discovery import list_likely
from alembic_client.histories.places import find_places, list_history
from alembic_client.histories.readers import FORMATS, parse_format
from alembic_client.text import clean
from alembic_client.times import format_time
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.jobs.models import Job
from foundation.uploads.services import start_preview
from memory.spaces.services import open_history_space
from sessions.services import KIND


class FoundHistory(TypedDict):
    format: str
    label: str
    paths: list[str]
    files: int
    bytes: int
    changed_at: str
    command: str
    """Previews its import on the command line."""


def may_look(actor: Actor) -> bool:
    return bool(settings.IS_ONE_MACHINE and actor.is_admin)


def find_histories(*, actor: Actor) -> list[FoundHistory]:
    """List this machine's histories, from the files' names and sizes alone."""
    require_disk(actor)
    found = []
    for name, paths in find_places().items():
        if files := [file for file in list_likely(list_history(paths)) if file.size]:
            with_logs = files + [file.log for file in files if file.log]
            shown = [clean(str(path)) for path in paths]
            found.append(
                FoundHistory(
                    format=name,
                    label=FORMATS[name].label,
                    paths=shown,
                    files=len(files),
                    bytes=sum(file.size for file in with_logs),
                    changed_at=format_time(
                        datetime.fromtimestamp(max(one.modified for one in with_logs), UTC)
                    ),
                    command=shlex.join(["alembic", "import", *shown]),
                )
            )
    return found


def preview_histories(*, actor: Actor, formats: Collection[str], space: str = "", model: str = "") -> Job:
    """Start a preview of this machine's histories, which is confirmed as that of an upload is."""
    present = {one["format"] for one in find_histories(actor=actor)}
    if not (chosen := {known.name: known.label for known in map(parse_format, formats)}):
        raise Invalid("Choose at least one history.", field="formats")
    if missing := [label for name, label in chosen.items() if name not in present]:
        raise NotFound(f"No history from {missing[0]} is in its usual place. Upload its files instead.")
    return start_preview(
        actor=actor,
        kind=KIND,
        subject=f"{', '.join(chosen.values())} on this machine",
        agent=open_history_space(actor, space),
        model=model,
        found=list(chosen),
    )


def list_found_files(actor: Actor, formats: Collection[str]) -> list[File]:
    """List the histories' files for the job, which may run after the person has lost the right to them."""
    require_disk(actor)
    places = find_places()
    return [file for name in formats for file in list_history(places.get(name, []))]


def require_disk(actor: Actor) -> None:
    if not settings.IS_ONE_MACHINE:
        raise Forbidden(
            "A team's server doesn't look for histories on its own disk. "
            "Upload yours, or send it with `alembic import PATH --server URL`."
        )
    actor.require(Role.ADMIN, "see the histories on this machine")
