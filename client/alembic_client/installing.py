"""The lines that install the client and the server."""

import json
import os


def find_git_url() -> str:
    """Return the repository that is configured, or else the one that this program was installed from."""
    from importlib.metadata import distributions  # Slow to load, and every command loads this module.

    if configured := os.environ.get("ALEMBIC_GIT_URL", "").strip():
        return configured.removeprefix("git+")
    for found in (*distributions(name="alembic-hermes"), *distributions(name="alembic-hermes-client")):
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return f"{origin['url']}@{origin['vcs_info']['commit_id']}"
    return "REPOSITORY_URL"


def make_client_line() -> str:
    return f'uv tool install "git+{find_git_url()}#subdirectory=client"'


def describe_server_only(what: str) -> str:
    return (
        f"{what} needs the server, and only the client is installed here. Run it on the server, or install "
        f'alembic-hermes in place of alembic-hermes-client: uv tool install --force "git+{find_git_url()}"'
    )
