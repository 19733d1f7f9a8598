"""What `alembic connect` keeps on a person's own machine, and the hook's log. The hook imports this, so it is light."""

import json
import os
import time
from pathlib import Path
from typing import Any

MAX_LOG_BYTES = 200_000
_TIME = "%Y-%m-%dT%H:%M:%SZ"


def find_home() -> Path:
    return Path(os.environ.get("ALEMBIC_HOME", "").strip() or "~/.alembic").expanduser().absolute()


def connections_path() -> Path:
    return find_home() / "connections.json"


def read_connections() -> dict[str, dict[str, Any]]:
    """Return, by server or "" for the data folder, the `token` and each agent's `projects` and `space`."""
    path = connections_path()
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def find_connection(server: str, agent: str = "") -> dict[str, Any]:
    """Return the token, projects and space. The environment, where a plugin's options are, comes first."""
    known = read_connections().get(server.rstrip("/"), {})
    found: dict[str, Any] = {"token": known.get("token", ""), "projects": [], "space": ""} | known.get(
        "agents", {}
    ).get(agent, {})
    given = {key: os.environ.get(f"CLAUDE_PLUGIN_OPTION_{key.upper()}", "").strip() for key in found}
    projects = [name.strip() for name in given["projects"].split(",") if name.strip()]
    token = os.environ.get("ALEMBIC_TOKEN", "").strip() or given["token"]
    return found | {
        key: value for key, value in (given | {"token": token, "projects": projects}).items() if value
    }


def log_failure(cause: str) -> None:
    find_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = find_home() / "hook.log"
    with path.open(
        "w" if path.exists() and path.stat().st_size > MAX_LOG_BYTES else "a", encoding="utf-8"
    ) as log:
        log.write(f"{time.strftime(_TIME, time.gmtime())} {' '.join(cause.split())[:500]!a}\n")


def read_failures(within_seconds: float) -> list[str]:
    path, since = find_home() / "hook.log", time.strftime(_TIME, time.gmtime(time.time() - within_seconds))
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    return [line for line in lines if line >= since]


def find_agent(event: dict[str, Any]) -> str:
    """Return the agent that sent an event. Codex names its transcripts `rollout-`, or names none."""
    if "conversation_id" in event:
        return "cursor"
    transcript = event.get("transcript_path") or ""
    return "codex" if not transcript or Path(transcript).name.startswith("rollout-") else "claude"


def find_connected_server(agent: str = "") -> str:
    """Return the server that this agent is connected to, or else the only one that any agent is."""
    connections = {server: known for server, known in read_connections().items() if server}
    servers = [server for server, known in connections.items() if agent in known["agents"]] or list(
        connections
    )
    if len(servers) == 1:
        return servers[0]
    from alembic_client.errors import Invalid  # Too slow for a hook that has no need of it.

    if not servers:
        raise Invalid(
            "This machine is connected to no server. Give --server URL, or run the line on the server's Connect "
            "page. To work on a data folder here, install alembic-hermes in place of the client."
        )
    raise Invalid(f"This machine is connected to {' and '.join(servers)}. Choose one with --server.")
