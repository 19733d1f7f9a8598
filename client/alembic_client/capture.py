"""Importing a session that has stopped, in a process of its own. What fails to arrive goes with the next one."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

from alembic_client.histories.repositories import read_repository
from alembic_client.laptop import find_agent, find_connection, find_home, log_failure

_FOLDER = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
SETTLING_SECONDS = 1.0
"""An agent may write its last lines after the hook has run."""


def capture_later(server: str, transcript: str, session: str) -> None:
    start_detached(__name__, server, transcript, session)


def start_detached(module: str, *arguments: str) -> None:
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def capture(server: str, transcript: str, session: str) -> None:
    time.sleep(SETTLING_SECONDS)
    agent = find_agent(transcript)
    waiting = find_home() / "to-capture" / uuid.uuid5(uuid.NAMESPACE_URL, f"{agent} {server}").hex
    waiting.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path := transcript or _find_rollout(session):
        (waiting / uuid.uuid5(uuid.NAMESPACE_URL, path).hex).write_text(path, encoding="utf-8")
    notes = {note: Path(note.read_text(encoding="utf-8")) for note in waiting.iterdir()}
    chosen = find_connection(server, agent)
    paths = [
        str(one.absolute()) for one in notes.values() if one.is_file() and _is_chosen(one, chosen["projects"])
    ]
    held_back = set()
    if paths:
        command = [sys.executable, "-P", "-m", "alembic_site", "import", *paths, "--write", "--json"]
        if chosen["space"]:
            command.append(f"--space={chosen['space']}")
        if server:
            command.append(f"--server={server}")
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            log_failure(f"A session was not captured: {done.stderr[-400:]}")
        if not done.stdout:
            return
        held_back = {Path(file["path"]) for file in json.loads(done.stdout)["files"] if file["held_back"]}
    for note in (note for note, file in notes.items() if file not in held_back):
        with suppress(FileNotFoundError):
            note.unlink()


def _is_chosen(transcript: Path, projects: list[str]) -> bool:
    """It began in a chosen project, and never entered a repository that wasn't chosen. Names must match whole."""
    with transcript.open("rb") as file:
        named = dict.fromkeys(found for line in file for found in _FOLDER.findall(line))
    wanted = {name.lower() for name in projects}
    for number, folder in enumerate(map(json.loads, named)):
        found = read_repository(folder)
        name = (found.name if found else Path(folder).name).lower()
        is_under = any(Path(one).is_absolute() and Path(folder).is_relative_to(one) for one in projects)
        if not (is_under or wanted & {name, name.rpartition("/")[2]}) and (found or number == 0):
            return False
    return bool(named)


def _find_rollout(session: str) -> str:
    """Codex doesn't always name its file."""
    folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "sessions"
    return next(
        (str(path) for path in folder.rglob("rollout-*.jsonl") if session and path.stem.endswith(session)), ""
    )


if __name__ == "__main__":
    try:
        capture(*sys.argv[1:])
    except Exception as error:
        log_failure(f"A session was not captured: {type(error).__name__}: {error}")
