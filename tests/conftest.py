import contextlib
import gc
import io
import json
import sys
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

import pytest
import typer.main
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from alembic_site import cli as command_line
from alembic_site.celery import app
from alembic_site.cli import app as command_tree
from distillation import pool
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import User
from foundation.accounts.tokens import create_token
from foundation.gateway import retries
from foundation.jobs.models import Job
from tests.support.installation import Installation
from tests.support.outside import Desk, TeamChat
from tests.support.provider import Provider

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

# Building the tree of commands takes longer than most commands do.
command_tree.assemble = cache(command_tree.assemble)
typer.main.get_command = cache(typer.main.get_command)


def pytest_collection_finish():
    gc.freeze()  # As the command does, so that no collection walks all that was imported.
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def django_db_setup(template):
    """In the place of pytest-django's, which would migrate a second database for a test marked `django_db`."""


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class CommandLine:
    """The `alembic` command, in this process."""

    def run(self, *arguments, stdin=b""):
        out, err, real_stdin = io.StringIO(), io.StringIO(), sys.stdin
        sys.stdin = io.TextIOWrapper(io.BytesIO(stdin))
        try:
            with (
                contextlib.redirect_stdout(out),
                contextlib.redirect_stderr(err),
                pytest.raises(SystemExit) as ended,
            ):
                command_line.run(
                    [json.dumps(one) if isinstance(one, dict) else str(one) for one in arguments]
                )
        finally:
            sys.stdin = real_stdin
        return Result(ended.value.code, out.getvalue(), err.getvalue())

    def __call__(self, *arguments, **options):
        """The JSON of a command that must succeed."""
        result = self.run(*arguments, "--json", **options)
        assert result.status == 0, result.err
        return result.json

    def refusal(self, *arguments, **options):
        """The one line of a command that must be refused."""
        result = self.run(*arguments, "--json", **options)
        assert result.status == 1, result
        assert result.err.count("\n") == 1, result
        return result.err


@pytest.fixture
def cli():
    return CommandLine()


def signed_in(name, role):
    client = Client()
    client.force_login(User.objects.get_or_create(name=name, role=role)[0])
    return client


@pytest.fixture
def admin():
    return signed_in("ada", "admin")


@pytest.fixture
def member():
    return signed_in("mel", "member")


@pytest.fixture
def viewer():
    return signed_in("vic", "viewer")


class Api(Client):
    def __init__(self, name, role):
        User.objects.get_or_create(name=name, role=role)
        self.token = create_token(actor=COMMAND_LINE, name=name)[1]
        super().__init__(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, body=None):
        return self.generic(method, f"/api/v1{path}", json.dumps(body or {}), "application/json")

    def read(self, path, **query):
        response = self.get(f"/api/v1{path}", query)
        assert response.status_code == 200, response.text
        return response.json()


@pytest.fixture
def api():
    return Api("mel", "member")


@pytest.fixture
def api_as():
    return lambda role: Api({"admin": "ada", "member": "mel", "viewer": "vic"}[role], role)


@pytest.fixture
def work():
    """Run the queued jobs' Celery tasks here and now. The tests of a whole installation use a real worker."""

    def run():
        app.loader.import_default_modules()
        queued = Job.objects.filter(state="queued", inline=False).order_by("id")
        while job := queued.exclude(not_before__gt=timezone.now() + timedelta(minutes=5)).first():
            app.tasks[job.kind](job.pk)
        return Job.objects.order_by("id").last()

    return run


@pytest.fixture
def provider(monkeypatch):
    with Provider() as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setattr(retries, "FIRST_SECONDS", 0.01)
        monkeypatch.setattr(retries, "ATTENDED_SECONDS", 2)
        monkeypatch.setattr(pool, "GAP_SECONDS", 3)  # Scripted replies keep their order on a busy machine.
        yield server


@pytest.fixture
def installation(tmp_path, provider, template):
    with Installation(tmp_path / "home", template=template) as made:
        yield made


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, template):
    """A server with no worker, for the tests of a module that leave its settings, data and process alone."""
    with Installation(tmp_path_factory.mktemp("shared") / "home", template=template) as made:
        yield made.serve("--no-worker")


@pytest.fixture
def embedding_model(settings):
    """The real one, which `make test` fetches."""
    settings.EMBEDDING_MODEL = str(next(Path(sys.prefix, "model", "models").iterdir()))
    return settings.EMBEDDING_MODEL


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def team_chat():
    with TeamChat() as server:
        yield server
