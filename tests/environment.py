"""Cuts the tests off from the user's keys and data. Loaded as a plugin, before Django reads its settings."""

import atexit
import os
import shutil
import tempfile

import pytest

DATABASE_URL = os.environ.get("ALEMBIC_TEST_DATABASE_URL", "")
REDIS_URL = os.environ.get("ALEMBIC_TEST_REDIS_URL", "")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
USER_ENVIRONMENT = dict(os.environ)
SCRATCH = tempfile.mkdtemp(prefix="alembic-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "ALEMBIC_"))]:
    del os.environ[name], USER_ENVIRONMENT[name]
os.environ.update(
    HOME=SCRATCH,
    ALEMBIC_HOME=SCRATCH,
    ALEMBIC_DATABASE_URL=DATABASE_URL,
    NO_PROXY="127.0.0.1",
    no_proxy="127.0.0.1",
    DJANGO_ALLOW_ASYNC_UNSAFE="1",  # Playwright keeps an event loop running in the tests' thread.
)

_SERVICES = {
    "browser": (CHROMIUM, "Chromium is not on the PATH"),
    "postgresql": (DATABASE_URL, "ALEMBIC_TEST_DATABASE_URL names no PostgreSQL server"),
    "redis": (REDIS_URL, "ALEMBIC_TEST_REDIS_URL names no Redis server"),
}


def pytest_addoption(parser):
    parser.addoption(
        "--require-services", action="store_true", help="fail, not skip, where a service is absent"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker, (present, reason) in _SERVICES.items():
        if item.get_closest_marker(marker) and not present:
            (pytest.fail if item.config.getoption("--require-services") else pytest.skip)(reason)
