"""`alembic hook`. It runs before every prompt and tool call, so it imports little, and only when it needs to."""

import json
import os
import sqlite3
import sys
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, Protocol

from alembic_client import places, reminders
from alembic_client.answers import Answer, Answering, FindByMeaning, Told, put_off
from alembic_client.copy import Copy, Entry
from alembic_client.cues.moments import Kind, Moment, read_moment
from alembic_client.documents.loaded import read_loaded
from alembic_client.laptop import find_agent, find_connected_server, find_connection, log_failure
from alembic_client.replies import read_event, write_reply
from alembic_client.sync import Mirror, ShutOut, post_sync

MAX_EVENT_BYTES = 8 * 2**20
INPUT_SECONDS, PATIENCE_SECONDS = 1.8, 9.0
SERVER_SECONDS, FIRST_SERVER_SECONDS, FOLDER_SECONDS = 0.8, 1.5, 8.0
"""How long a start or a prompt waits for changes. It waits longer while it has no copy to go on with."""
RECORDS_IN_A_HOOK = 300


class FolderSource(Protocol):
    """The data folder, where the server is installed."""

    def find_by_meaning(self, copy: Copy, projects: Collection[int], request: str, /) -> Entry | None:
        """Return the record without asks that is nearest to a request, where the embedding model is installed."""

    def read_mark(self) -> str | None:
        """Return the mark of its latest change, or None if it has no database."""


class Options(NamedTuple):
    server: str
    employee: str
    stops: bool
    agent: str


def is_hook_call(arguments: Sequence[str]) -> bool:
    return list(arguments[:1]) == ["hook"] and "--help" not in arguments


def run_hook(arguments: Sequence[str], folder: FolderSource | None = None) -> NoReturn:
    """Answer the event on standard input. Whatever happens, end with 0 in time, and only log a failure."""
    ending = threading.Lock()

    def end(output: str = "", failure: str = "") -> NoReturn:
        ending.acquire()
        with suppress(Exception):
            sys.stdout.write(output)
            sys.stdout.flush()
        with suppress(Exception):
            if failure:
                log_failure(failure)
        os._exit(0)

    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        timer = threading.Timer(INPUT_SECONDS, end, ["", f"No event came within {INPUT_SECONDS} seconds."])
        timer.start()
        given = sys.stdin.buffer.read(MAX_EVENT_BYTES)
        timer.cancel()
        threading.Timer(
            PATIENCE_SECONDS, end, ["", f"There was no answer in {PATIENCE_SECONDS} seconds."]
        ).start()
        end(respond(arguments, json.loads(given), folder))
    except BaseException as error:
        end(failure=f"{type(error).__name__}: {error}")


def respond(arguments: Sequence[str], given: dict[str, Any], folder: FolderSource | None) -> str:
    """The reply to an event, which is usually empty."""
    options = _read_options(arguments, given, has_folder=folder is not None)
    event = read_event(given, options.agent)
    if (moment := read_moment(event)) is None:
        return ""
    transcript, session = event.get("transcript_path") or "", str(event["session_id"])[:200]
    is_readable = options.agent != "cursor"
    if moment.kind == Kind.END and is_readable and find_connection(options.server, options.agent)["projects"]:
        from alembic_client.capture import capture_later

        capture_later(options.server, options.agent, transcript, session)
    mirror = Mirror(options.server, options.employee)
    if moment.kind == Kind.END:
        if mirror.diary.list_reports():
            mirror.sync_in_background(may_pause=False)
        return ""
    reminds = moment.kind == Kind.START and moment.source != "compact" and reminders.is_due(mirror)
    if options.server or folder is None:
        trouble = _catch_up_with_server(mirror, moment, counts=reminds)
    else:
        trouble = _catch_up_with_folder(mirror, folder, counts=reminds and reminders.needs_count(mirror))
    if trouble:
        log_failure(trouble)
    by_meaning = folder.find_by_meaning if folder else None
    answer = _answer(mirror, event, moment, options, by_meaning, trouble)
    if reminds and (reminder := reminders.take(mirror, options.agent)):
        answer = answer._replace(message=f"{answer.message}\n{reminder}".strip())
    return write_reply(event, answer, options.agent)


def _read_options(arguments: Sequence[str], event: dict[str, Any], *, has_folder: bool) -> Options:
    """Read the options by hand, since importing a parser would take a tenth of a tool call's hook."""
    given, words = {}, iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in ("--employee", "--server", "--home", "--for"):
            given[name] = value if has_value else next(words, "")
        elif word in ("--json", "--notes"):
            given[name] = word
        else:
            raise ValueError(f"alembic hook takes only --employee, --server and --notes, and not {word!r}.")
    if "--home" in given:
        os.environ["ALEMBIC_HOME"] = given["--home"]
    agent = given.get("--for") or find_agent(event)
    server = given.get("--server") or os.environ.get("CLAUDE_PLUGIN_OPTION_SERVER", "")
    if not (server or has_folder):
        server = find_connected_server(agent)
    wants_notes = "--notes" in given or os.environ.get("CLAUDE_PLUGIN_OPTION_NOTES", "").lower() in (
        "1",
        "true",
    )
    return Options(server, given.get("--employee", ""), stops=not wants_notes, agent=agent)


def _catch_up_with_server(mirror: Mirror, moment: Moment, *, counts: bool) -> str:
    """Ask briefly for changes at a start or a prompt, and return what went wrong. A tool call never waits."""
    if moment.kind not in (Kind.START, Kind.PROMPT):
        if not mirror.copy.is_fresh:
            mirror.sync_in_background()
        return ""
    seconds = SERVER_SECONDS if mirror.copy.is_fresh else FIRST_SERVER_SECONDS
    send = partial(_send_in_time, mirror.server, find_connection(mirror.server)["token"], seconds)
    try:
        if mirror.sync(send, RECORDS_IN_A_HOOK, counts=counts):
            return ""
        if process := mirror.sync_in_background():
            _wait_for(process, seconds)
        return (
            "" if mirror.copy.read_meta("cursor") else "The first copy of the records is still being fetched."
        )
    except TimeoutError as error:
        mirror.sync_in_background()
        return str(error)
    except (ShutOut, OSError, ValueError, sqlite3.Error) as error:
        return f"{type(error).__name__}: {error}"


def _send_in_time(server: str, token: str, seconds: float, asked: dict[str, Any]) -> Any:
    """Ask in a thread, since no socket's timeout covers looking up a name, or an answer that trickles."""
    outcome: list[Any] = []

    def ask() -> None:
        try:
            outcome.append(post_sync(server, token, asked))
        except (ShutOut, OSError, ValueError) as error:
            outcome.append(error)
        except Exception as error:  # The server spoke something other than HTTP.
            outcome.append(ValueError(repr(error)))

    from alembic_client.posting import load_client

    load_client()
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        raise TimeoutError(f"The server gave no answer within {seconds} seconds.")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _catch_up_with_folder(mirror: Mirror, folder: FolderSource, *, counts: bool) -> str:
    """Have the copy brought up to date if the data folder has changed, and return what went wrong."""
    if (mark := folder.read_mark()) is None:
        return ""
    if mirror.copy.read_meta("cursor").partition(".")[0] == mark and mirror.copy.is_fresh and not counts:
        return ""
    status = _wait_for(mirror.sync_in_background(may_pause=False), FOLDER_SECONDS)
    if status is None:
        return "The copy of the records is still being brought up to date."
    return "The data folder could not be read. Run `alembic sync` to see why." if status else ""


def _wait_for(process: Any, seconds: float) -> int | None:
    from subprocess import TimeoutExpired

    with suppress(TimeoutExpired):
        return int(process.wait(seconds))
    return None


def _answer(
    mirror: Mirror,
    event: dict[str, Any],
    moment: Moment,
    options: Options,
    by_meaning: FindByMeaning | None,
    trouble: str,
) -> Answer:
    session, subagent = str(event["session_id"])[:200], str(event.get("agent_id") or "")
    folder = os.path.abspath(event.get("cwd") or ".")
    moment, checkout, place = places.locate(mirror, moment, folder, afresh=moment.kind == Kind.START)
    if moment.kind in (Kind.START, Kind.PROMPT) and len(place.projects) > 1 and not trouble:
        mirror.verify_in_background(checkout.top, checkout.root)
    if moment.kind == Kind.START:
        place = place._replace(loaded=read_loaded(options.agent, checkout.top, place.folder))

    def answer_with(states: list[Told]) -> Answer:
        parent, told, answer = states[0], states[-1], Answer()
        if mirror.copy.is_fresh:
            answering = Answering(mirror.copy, place, told, by_meaning)
            answer = answering.answer(moment, stops=options.stops, parent=parent)
            if options.agent == "gemini":
                answer = put_off(mirror.copy, told, moment, answer)
        if moment.kind in (Kind.START, Kind.PROMPT):
            warning = _warn_once(mirror, checkout, parent, trouble)
            return answer._replace(message=f"{answer.message} {warning}".strip())
        return answer

    names = [session, f"{session} {subagent}"] if subagent else [session]
    answer = mirror.diary.update_told(list(map(ascii, names)), answer_with)
    mirror.diary.add_reports(session, answer.uses)
    return answer


def _warn_once(mirror: Mirror, checkout: places.Checkout, told: Told, trouble: str) -> str:
    """What the person should know of why memory is missing, if they haven't been told in this session."""
    if trouble and not (mirror.copy.is_fresh and mirror.copy.read_meta("cursor")):
        name, warning = "no memory", "Alembic has no memory to give this session. `alembic doctor` says why."
    elif trouble:
        name, warning = (
            "old copy",
            "Alembic could not fetch changes, and goes on with the records that it has.",
        )
    elif namesake := places.find_namesake(mirror, checkout):
        name = "unknown project"
        warning = (
            f"Alembic knows no project {checkout.name}, but has {namesake}. If they are one, rename or merge it: "
            f"{mirror.copy.read_meta('address')}/projects/"
        )
    else:
        return ""
    if name in told.setdefault("warned", []):
        return ""
    told["warned"].append(name)
    return warning
