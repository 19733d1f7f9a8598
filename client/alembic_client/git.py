"""Running git without running anything that the repository configures."""

import os
import subprocess

from alembic_client.errors import Conflict
from alembic_client.text import shorten


class Git:
    """Git in one repository, with its hooks, its file monitor, its filters and fetching turned off."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._settings = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
        for name in os.fsdecode(self.run("config", "--list", "--name-only", "-z")).split("\0"):
            if name.startswith("filter."):
                self._settings[name] = ""

    def run(self, *arguments: str, seconds: float | None = None) -> bytes:
        done = subprocess.run(
            ["git", "-C", self._top, *arguments],
            env=self._make_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
            timeout=seconds,
        )
        if done.returncode:
            raise Conflict(f"Git failed: {shorten(done.stderr.decode(errors='replace'), 300)}")
        return done.stdout

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        """Start a command that answers each line that it is sent."""
        return subprocess.Popen(
            ["git", "-C", self._top, *arguments],
            env=self._make_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def _make_environment(self) -> dict[str, str]:
        environment = os.environ | {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "",
        }
        first = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for number, (name, value) in enumerate(self._settings.items(), first):
            environment[f"GIT_CONFIG_KEY_{number}"] = name
            environment[f"GIT_CONFIG_VALUE_{number}"] = value
        return environment | {"GIT_CONFIG_COUNT": str(first + len(self._settings))}
