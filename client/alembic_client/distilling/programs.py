"""Asking a person's own installed coding agent one question, with no tools, hooks, memory or saved session."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from alembic_client.errors import AlembicError, Conflict
from alembic_client.histories.history import as_object
from alembic_client.text import shorten

# Each of these would win over the person's plan, and bill an account that they didn't think of.
BILLING_VARIABLES = (
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY", "OPENAI_API_KEY", "CODEX_API_KEY",
)  # fmt: skip
_NOT_ITS_OWN = ("ALEMBIC_", "CLAUDE_PLUGIN_", "CLAUDECODE")
_USED_UP = re.compile(
    r"usage.limit|rate.limit|hit your [\w ]*limit|limit reached|quota"
    r"|credit balance|out of \w* ?(?:usage|credits)|\b429\b",
    re.IGNORECASE,
)
_SIGNED_OUT = re.compile(
    r"not (?:logged|signed) in|/login|(?:log|sign) ?in again|authenticat|unauthorized|\b401\b", re.IGNORECASE
)
_TOO_OLD = re.compile(
    r"unknown (?:option|feature)|unexpected argument|unrecognized (?:opt|arg|sub)", re.IGNORECASE
)


class Unanswered(AlembicError):
    """One request got no usable reply. The next may."""


class Reply(NamedTuple):
    text: str
    model: str


class Program(ABC):
    name: str
    label: str
    sign_in: str
    added_tokens: int
    """About how many it adds to each request."""

    def __init__(self, model: str, seconds: int) -> None:
        if not (path := shutil.which(self.name)):
            raise Conflict(
                f"{self.label} was not found: no `{self.name}` is on the PATH. Install it and sign in."
            )
        self.path, self.model, self.seconds = str(Path(path).absolute()), model, seconds

    @abstractmethod
    def ask(self, handout: dict[str, Any], folder: Path) -> Reply:
        """Return the reply to a request. `folder` is for files that the program needs."""

    def answer(self, handout: dict[str, Any]) -> Reply:
        with tempfile.TemporaryDirectory(prefix="alembic-distill-", ignore_cleanup_errors=True) as folder:
            return self.ask(handout, Path(folder))

    def run(self, arguments: list[str], given: str, folder: Path) -> tuple[int, str, str]:
        """Run the program in an empty folder, and return its status, output and errors."""
        (empty := folder / "empty").mkdir()
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in BILLING_VARIABLES and not name.startswith(_NOT_ITS_OWN)
        }
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.path, *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=empty,
            env=environment,
            start_new_session=True,
        ) as process:
            try:
                out, errors = process.communicate(given.encode(errors="replace"), self.seconds)
            except subprocess.TimeoutExpired:
                raise Unanswered(
                    f"{self.label} gave no reply in {self.seconds} s. --timeout allows more."
                ) from None
            finally:
                if process.returncode is None:
                    _end(process)
        return process.returncode, out.decode(errors="replace"), errors.decode(errors="replace")

    def explain(self, complaint: str) -> AlembicError:
        """Return the error for what the program said. Only `Unanswered` lets a run go on."""
        said = f"It said: “{shorten(complaint, 300)}”" if complaint.strip() else "It gave no reason."
        if _TOO_OLD.search(complaint):
            return Conflict(
                f"This {self.label} is too old to run without tools. Update it, and run this again. {said}"
            )
        if _USED_UP.search(complaint):
            return Conflict(
                f"Your plan for {self.label} is used up for now. Run this again later to resume. {said}"
            )
        if _SIGNED_OUT.search(complaint):
            return Conflict(
                f"{self.label} is not signed in, and API keys are not passed to it. Run `{self.sign_in}`, and then "
                f"this again. {said}"
            )
        return Unanswered(f"{self.label} failed. {said}")

    @property
    def model_option(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End a program with its children, since the one on the PATH is often only a launcher."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


class ClaudeCode(Program):
    name, label, sign_in, added_tokens = "claude", "Claude Code", "claude /login", 700

    def ask(self, handout: dict[str, Any], folder: Path) -> Reply:
        # A launcher on Windows would cut the argument at its first line break.
        instructions = handout["instructions"].replace("\n", " " if os.name == "nt" else "\n")
        arguments = [
            "-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence", *self.model_option,
            "--output-format", "json", "--json-schema", json.dumps(handout["schema"]),
            "--system-prompt", instructions,
        ]  # fmt: skip
        status, out, errors = self.run(arguments, handout["transcript"], folder)
        try:
            result = json.loads(out)
            result = dict(result[-1] if isinstance(result, list) else result)  # A list, if set to be verbose.
        except (ValueError, TypeError, IndexError):
            raise (
                self.explain(errors or out) if status else Unanswered(f"{self.label} printed no JSON.")
            ) from None
        if result.get("subtype") == "error_max_structured_output_retries":
            raise Unanswered(f"{self.label}'s model did not keep to the form of a reply.")
        if status or result.get("is_error"):
            raise self.explain(str(result.get("result") or errors or result.get("subtype", "")))
        usage = as_object(result.get("modelUsage"))
        model = max(
            usage,
            key=lambda name: as_object(usage[name]).get("outputTokens") or 0,
            default=self.model or self.name,
        )
        return Reply(json.dumps(result.get("structured_output")), model.partition("[")[0])


class Codex(Program):
    name, label, sign_in, added_tokens = "codex", "Codex", "codex login", 9500
    _FEATURES = "hooks plugins apps shell_tool view_image multi_agent image_generation sleep_tool goals"

    def ask(self, handout: dict[str, Any], folder: Path) -> Reply:
        (schema := folder / "schema.json").write_text(json.dumps(handout["schema"]), encoding="utf-8")
        arguments = [
            "exec", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check", "-s", "read-only",
            *(word for feature in self._FEATURES.split() for word in ("--disable", feature)),
            "-c", "agents.enabled=false", "-c", 'web_search="disabled"', "-c", "project_doc_max_bytes=0",
            *self.model_option, "--output-schema", str(schema), "-",
        ]  # fmt: skip
        given = f"{handout['instructions']}\n\n{handout['transcript']}"
        status, out, errors = self.run(arguments, given, folder)
        # It repeats the prompt there, whose own errors must not be taken for the program's.
        own = errors.replace("\r\n", "\n").replace(given.replace("\r\n", "\n"), "").strip()
        if status:
            complaints = re.findall(r"^error\b.*", own, re.IGNORECASE | re.MULTILINE)
            raise self.explain(complaints[-1] if complaints else own[-300:])
        named = re.search(r"^model: (\S+)", own, re.MULTILINE)
        return Reply(out, named[1] if named else self.model or self.name)


PROGRAMS: dict[str, type[Program]] = {"claude": ClaudeCode, "codex": Codex}
