"""The laptop's side of a hook. It runs before every prompt, so it imports little, and only when it needs to."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from getopt import gnu_getopt
from typing import IO, Any, NoReturn

from alembic_client.laptop import find_agent, find_connected_server, find_connection, log_failure

MAX_EVENT_BYTES = 8 * 2**20
MAX_PROMPT = 4000
_LONGEST_SECRET = 4000
PATIENCE_SECONDS = 1.8
Ask = Callable[[dict[str, Any]], str]
"""Answers an event from the data folder, where the server is installed."""


def is_hook_call(arguments: Sequence[str]) -> bool:
    return list(arguments[:1]) == ["hook"] and "--help" not in arguments


def run_hook(arguments: Sequence[str], ask_here: Ask | None = None) -> NoReturn:
    """Answer the event on standard input. Whatever happens, end with 0 in time, and only log a failure."""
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
        end(respond(arguments, sys.stdin.buffer, deadline, ask_here))
    except BaseException as error:
        end(failure=f"{type(error).__name__}: {error}")


def respond(arguments: Sequence[str], stdin: IO[bytes], deadline: float, ask_here: Ask | None) -> str:
    """What to print. `deadline` is by the monotonic clock."""
    pairs, rest = gnu_getopt(list(arguments), "", ["employee=", "server=", "home=", "json"])
    if rest:
        raise ValueError(f"alembic hook takes only --employee, --server and --home, and not {rest[0]!r}.")
    options, given = dict(pairs), json.loads(stdin.read(MAX_EVENT_BYTES))
    server = options.get("--server") or os.environ.get("CLAUDE_PLUGIN_OPTION_SERVER", "")
    name, transcript = given["hook_event_name"], given.get("transcript_path") or ""
    if "--home" in options:
        os.environ["ALEMBIC_HOME"] = options["--home"]
    if not (server or ask_here):
        server = find_connected_server(find_agent(transcript))
    if name in ("Stop", "SessionEnd") and find_connection(server, find_agent(transcript))["projects"]:
        from alembic_client.capture import capture_later

        capture_later(server, transcript, given["session_id"])
    if name not in ("SessionStart", "UserPromptSubmit"):
        return ""
    event = describe(given) | {"employee": options.get("--employee", "")}
    event["seconds"] = max(deadline - time.monotonic(), 0)
    if server or ask_here is None:
        context = ask_server(server, find_connection(server)["token"], event)
    else:
        context = ask_here(event | {"seconds": None})
    output = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    return json.dumps(output) + "\n" if context else ""


def describe(given: dict[str, Any]) -> dict[str, Any]:
    """All that leaves the laptop."""
    from alembic_client.histories.repositories import read_repository
    from alembic_client.masking import mask
    from alembic_client.text import clean

    folder = given.get("cwd") or os.getcwd()  # noqa: PTH109
    found, prompt = read_repository(folder), clean(given.get("prompt") or "")
    return {
        "event": given["hook_event_name"],
        "session": given["session_id"],
        "source": given.get("source") or "",
        "prompt": mask(prompt[: MAX_PROMPT + _LONGEST_SECRET])[0][:MAX_PROMPT],
        "project": found.name if found else "",
        "folder": mask(clean(found.root if found else folder))[0],
    }


def ask_server(server: str, token: str, event: dict[str, Any]) -> str:
    """By the standard library, which loads many times quicker than the client of the other commands."""
    import http.client
    from urllib.parse import urlsplit

    address = urlsplit(server)
    if address.scheme not in ("http", "https") or not (address.hostname and token.isprintable() and token):
        raise ValueError("--server needs an http:// or https:// address, and a token. Run `alembic connect`.")
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    connection = kind(address.hostname, address.port, timeout=10)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    connection.request("POST", "/api/v1/hooks", json.dumps(event).encode(), headers)
    response = connection.getresponse()
    body = response.read(100_000)
    if response.status != 200:
        raise ValueError(
            f"{address.hostname} answered {response.status}: {body[:300].decode(errors='replace')}"
        )
    if not isinstance(context := json.loads(body)["context"], str) or len(context) > 10_000:
        raise ValueError(f"{address.hostname} answered, but not as Alembic does.")
    return context
