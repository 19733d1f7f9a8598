"""The process that imports the sessions of an outbox. What fails to arrive goes with the next session that stops."""

import gc
import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from alembic_client.capture import Outbox
from alembic_client.histories.repositories import read_repository
from alembic_client.laptop import find_connection, log_failure

SETTLING_SECONDS = 1.0
"""An agent may write its last lines after the hook has run."""
MAX_REMEMBERED = 200
_FOLDER = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')


@dataclass
class Seen:
    """What is remembered of a transcript, so that the next Stop skips what hasn't changed."""

    folders: list[str] = field(default_factory=list)
    scanned: int = 0
    """How many bytes have been searched for folders."""
    ending: str = ""
    """The last of those bytes, by which a file that was rewritten is told from one that grew."""
    sent: str = ""
    """The file's size and time, and the space, when all of it had last arrived."""

    def scan(self, transcript: Path) -> None:
        """Add the folders that the transcript's new lines name."""
        with transcript.open("rb") as file:
            ending = bytes.fromhex(self.ending)
            file.seek(self.scanned - len(ending))
            if file.read(len(ending)) != ending:
                self.folders, self.scanned, ending = [], file.seek(0), b""
            named: dict[bytes, None] = {}
            for line in file:
                named.update(dict.fromkeys(_FOLDER.findall(line)))
                if line.endswith(b"\n"):
                    self.scanned += len(line)
                    ending = line[-200:]
        self.folders = list(dict.fromkeys([*self.folders, *map(json.loads, named)]))
        self.ending = ending.hex()


def empty_outbox(server: str, agent: str) -> None:
    """Try each note once. One that comes as the lock is let go starts no sender, so look again after that."""
    outbox, tried = Outbox(server, agent), set[Path]()
    while outbox.list_notes() - tried:
        with outbox.lock(patience=SETTLING_SECONDS / 2) as is_ours:
            if not is_ours:
                return
            time.sleep(SETTLING_SECONDS)
            notes = outbox.list_notes()
            tried |= notes
            _send_notes(outbox, notes, server, agent)


def _send_notes(outbox: Outbox, notes: set[Path], server: str, agent: str) -> None:
    by_transcript = defaultdict(list)
    for note in notes:
        by_transcript[os.fsdecode(note.read_bytes())].append(note)
    record, seen = outbox.folder.with_suffix(".json"), {}
    with suppress(FileNotFoundError, ValueError):
        seen = {path: Seen(**facts) for path, facts in json.loads(record.read_bytes()).items()}
    for path, (note, *repeats) in by_transcript.items():
        seen[path] = seen.pop(path, Seen())  # The latest stand last.
        # An agent writes no file for a session in which nothing was said, so only one that was seen is missed.
        if seen[path].scanned and not Path(path).is_file():
            log_failure(f"A session was not captured: {path} has gone.")
        if try_sending(Path(path), seen[path], server, agent):
            note.unlink()
        for repeat in repeats:
            repeat.unlink()
    latest = {path: asdict(seen[path]) for path in list(seen)[-MAX_REMEMBERED:]}
    outbox.write_whole(record, json.dumps(latest).encode())


def try_sending(transcript: Path, seen: Seen, server: str, agent: str) -> bool:
    """Import a transcript if it is chosen and has changed. Return False if it must be tried again."""
    if not transcript.is_file():
        return True
    try:
        chosen, status = find_connection(server, agent), transcript.stat()
        stamp = f"{status.st_size} {status.st_mtime_ns} {chosen['space']}"
        seen.scan(transcript)
        if stamp == seen.sent or not is_chosen(seen.folders, chosen["projects"]):
            return True
        space = chosen["space"]
        report = _import_to_server(transcript, server, space) if server else _import_here(transcript, space)
    except Exception as error:  # Nobody watches this process, and the other sessions should still go.
        log_failure(f"A session was not captured, and will be tried again: {error} ({transcript})")
        return False
    if any(file["held_back"] for file in report["files"]):
        return False
    if report["errors"]:
        log_failure(f"Part of a session was not captured: {report['problems'][0]['reason']} ({transcript})")
    seen.sent = stamp
    return True


def is_chosen(folders: list[str], projects: list[str]) -> bool:
    """Say whether a session began in a chosen project, and never entered a repository that wasn't chosen."""
    names = {name.lower() for name in projects}
    roots = [Path(one) for one in projects if Path(one).is_absolute()]
    for number, folder in enumerate(folders):
        repository = read_repository(folder)
        name = (repository.name if repository else Path(folder).name).lower()
        if names & {name, name.rpartition("/")[2]} or any(map(Path(folder).is_relative_to, roots)):
            continue
        if repository or number == 0:
            return False
    return bool(folders)


def _import_to_server(transcript: Path, server: str, space: str) -> Mapping[str, Any]:
    from alembic_client.files.inputs import walk  # A Stop that has nothing to send needs none of these.
    from alembic_client.histories.pipeline import Selection, import_sessions
    from alembic_client.store import ServerStore

    destination = ServerStore(server).open_destination(space, write=True)
    return import_sessions(walk(transcript), destination, Selection(is_local=True, may_fork=False))


def _import_here(transcript: Path, space: str) -> Any:
    """Import into the data folder, which only the server's command can open."""
    command = [sys.executable, "-P", "-m", "alembic_site", "import", str(transcript), "--write", "--json"]
    if space:
        command.append(f"--space={space}")
    done = subprocess.run(command, capture_output=True, check=False)
    if not done.stdout:
        raise RuntimeError(done.stderr.decode(errors="replace")[-400:])
    return json.loads(done.stdout)


def main(server: str, agent: str, unnoted: str = "") -> None:
    gc.set_threshold(100_000)  # Reading makes many objects and little garbage.
    try:
        if unnoted:
            time.sleep(SETTLING_SECONDS)
            try_sending(Path(unnoted), Seen(), server, agent)
        else:
            empty_outbox(server, agent)
    except Exception as error:
        log_failure(f"A session was not captured: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
