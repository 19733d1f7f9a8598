"""The checks that `connect` and `doctor` report."""

from typing_extensions import TypedDict

from alembic_client.laptop import find_home, read_failures
from alembic_client.text import counted


class Check(TypedDict):
    name: str
    ok: bool
    detail: str


def check(name: str, problem: str, well: str) -> Check:
    return {"name": name, "ok": not problem, "detail": problem or well}


def check_hook_log() -> Check:
    problem = ""
    if failures := read_failures(24 * 3600):
        problem = (
            f"It failed {counted(len(failures), 'time')} here in the last day. The latest: {failures[-1]} "
            f"All are in {find_home() / 'hook.log'}. If their cause has passed, as after an outage, delete that file."
        )
    return check("hook", problem, "No coding agent's hook has failed here in the last day.")
