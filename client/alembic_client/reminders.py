"""Telling a person at a session's start, at most once a day, of their claims and sessions that wait."""

import os
import time

from alembic_client.answers import Told
from alembic_client.copy import Waiting
from alembic_client.sync import DAY, Mirror

_PERSON = ["the person"]
_COUNT_EVERY_SECONDS, _COUNT_HOLDS_SECONDS = 3600, 10


def _is_due(states: list[Told]) -> bool:
    return abs(time.time() - states[0].get("reminded_at", 0)) >= DAY


def is_due(mirror: Mirror) -> bool:
    return mirror.diary.update_told(_PERSON, _is_due)


def needs_count(mirror: Mirror) -> bool:
    """Tell whether to ask a data folder, which takes a process. If nothing waited, that is done once an hour."""
    is_recent = abs(time.time() - mirror.copy.read_meta("counted_at", 0)) < _COUNT_EVERY_SECONDS
    return not is_recent or any(mirror.copy.read_meta("waiting", {}).values())


def take(mirror: Mirror, agent: str) -> str:
    """Return the day's reminder, if something was found to wait just now and no other session has shown it."""
    waiting = mirror.copy.read_meta("waiting", {})
    if time.time() - mirror.copy.read_meta("counted_at", 0) > _COUNT_HOLDS_SECONDS or not any(
        waiting.values()
    ):
        return ""

    def claim(states: list[Told]) -> bool:
        if is_first := _is_due(states):
            states[0]["reminded_at"] = time.time()
        return is_first

    return _write(mirror, waiting, agent) if mirror.diary.update_told(_PERSON, claim) else ""


def _write(mirror: Mirror, waiting: Waiting, agent: str) -> str:
    import shlex

    from alembic_client.text import counted  # A tool call's hook has no use for these.

    lines = []
    if waiting["claims"]:
        address = mirror.copy.read_meta("address")
        lines.append(
            f"Alembic has {counted(waiting['claims'], 'claim')} of yours to review: {address}/review/"
        )
    for space, count in list(waiting["sessions"].items())[:1]:
        where = ["--space", space, *(["--server", mirror.server] if mirror.server else [])]
        way = f"alembic distill run --with {agent} {shlex.join(where)}"
        # Only the agent has a plugin's token, and only two agents can be run.
        if agent not in ("claude", "codex") or os.environ.get("CLAUDE_PLUGIN_OPTION_TOKEN"):
            way = f"ask the agent to distil {space} with the alembic-distill skill"
        lines.append(f"Alembic has {counted(count, 'session')} of yours to distil: {way}")
    return "\n".join(lines)
