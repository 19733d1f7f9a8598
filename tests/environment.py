"""Cuts the tests off from the user's keys and data. Loaded as a plugin, before Django reads its settings."""

import atexit
import os
import re
import shutil
import sys
import tempfile
from urllib.parse import urlsplit

import pytest

DATABASE_URL = os.environ.get("ALEMBIC_TEST_DATABASE_URL", "")
REDIS_URL = os.environ.get("ALEMBIC_TEST_REDIS_URL", "")
if REDIS_URL and (worker := os.environ.get("PYTEST_XDIST_WORKER")):  # Each takes only its own messages.
    REDIS_URL = urlsplit(REDIS_URL)._replace(path=f"/{int(worker.removeprefix('gw')) % 16}").geturl()
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
OIDC_PROVIDER = shutil.which("oidc-provider-mock", path=f"{sys.prefix}/oidc/bin")
CLIENT = shutil.which("alembic", path=f"{sys.prefix}/client/bin")
CODING_AGENTS = shutil.which("claude", path=f"{sys.prefix}/agents/node_modules/.bin")
_AGENTS_PLACES = "CLAUDE|CODEX_|GEMINI_|COPILOT_|PI_CODING_|HERMES_|OPENCODE_|XDG_DATA_HOME|LOCALAPPDATA"
USER_ENVIRONMENT = dict(os.environ)
SCRATCH = tempfile.mkdtemp(prefix="alembic-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
if not os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["ALEMBIC_TEST_RUN_FOLDER"] = SCRATCH
RUN_FOLDER = os.environ["ALEMBIC_TEST_RUN_FOLDER"]  # Shared by all the processes of one run.

for name in [
    name
    for name in os.environ
    if re.match("ANTHROPIC_|OPENAI_|AWS_|GOOGLE_|CLOUD_ML_|ALEMBIC_(?!TEST_)", name)
]:
    del os.environ[name], USER_ENVIRONMENT[name]
for name in [name for name in os.environ if re.match(_AGENTS_PLACES, name)]:
    del os.environ[name]
# Or each process, and each command that a test starts, compiles the product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.update(
    HOME=SCRATCH,
    ALEMBIC_HOME=SCRATCH,
    ALEMBIC_DATABASE_URL=DATABASE_URL,
    ALEMBIC_EMBEDDING_MODEL="off",
    ALEMBIC_PRICES_URL="none:",  # Or the tests that try every route would fetch the real list.
    # Or a cloud's library would look for credentials at its metadata address.
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    ORT_DISABLE_TELEMETRY="1",
    NO_PROXY="127.0.0.1",
    no_proxy="127.0.0.1",
    DJANGO_ALLOW_ASYNC_UNSAFE="1",  # Playwright keeps an event loop running in the tests' thread.
)

is_strict = False
_SERVICES = {
    "browser": (CHROMIUM, "Chromium is not on the PATH"),
    "agents": (CODING_AGENTS, "Claude Code and Codex are not installed; `make agents` installs them"),
    "client": (CLIENT, "The client is not installed alone; `make test` installs it"),
    "oidc": (OIDC_PROVIDER, "oidc-provider-mock is not installed; `make test` installs it"),
    "pgbouncer": (PGBOUNCER, "PgBouncer is not installed"),
    "postgresql": (DATABASE_URL, "ALEMBIC_TEST_DATABASE_URL names no PostgreSQL server"),
    "redis": (REDIS_URL, "ALEMBIC_TEST_REDIS_URL names no Redis server"),
}


def pytest_addoption(parser):
    parser.addoption(
        "--require-services",
        action="store_true",
        help="fail, not skip, where a service is absent, or sample data is missing from ../shared",
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test of a whole installation spends much of its time waiting."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores + 1, 16)  # Each has one of Redis's 16 databases.


def pytest_configure(config):
    global is_strict
    is_strict = config.getoption("--require-services")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker, (present, reason) in _SERVICES.items():
        if item.get_closest_marker(marker) and not present:
            (pytest.fail if is_strict else pytest.skip)(reason)
