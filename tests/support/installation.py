"""A whole installation in processes of its own: the real command, server and worker."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

from tests.environment import DATABASE_URL, REDIS_URL
from tests.support.database import administer, copy_sqlite

COMMAND = str(Path(sys.executable).with_name("alembic"))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "Waited in vain"
        time.sleep(0.05)
    return found


def children_of(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return [int(child) for child in listed.stdout.split()]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return state.stdout.strip()[:1] not in ("", "Z")


class Installation:
    def __init__(self, home, command=COMMAND, database_url=DATABASE_URL, template=None):
        """Without a `template` to copy, its first command migrates."""
        self.template = template
        self.home, self.command, self.processes = home, command, []
        self.admin_url, self.database = database_url, f"alembic_{uuid.uuid4().hex}"
        self.env = {
            **os.environ,
            "ALEMBIC_HOME": str(home),
            "ALEMBIC_REDIS_URL": REDIS_URL,
            "ALEMBIC_DATABASE_URL": "",
        }
        del self.env["DJANGO_ALLOW_ASYNC_UNSAFE"]
        home.parent.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        if self.admin_url:
            administer(
                self.admin_url, f"CREATE DATABASE {self.database} TEMPLATE {self.template or 'template0'}"
            )
            self.env["ALEMBIC_DATABASE_URL"] = (
                urlsplit(self.admin_url)._replace(path=f"/{self.database}").geturl()
            )
        elif self.template:
            self.home.mkdir(mode=0o700)
            copy_sqlite(self.template, self.home / "alembic.sqlite3")
        return self

    def __exit__(self, *_):
        for process in self.processes:
            if process.poll() is None:  # Stopping in good order takes seconds, and has tests of its own.
                children = children_of(process.pid)
                process.kill()
                for child in children:
                    with suppress(ProcessLookupError):
                        os.kill(child, signal.SIGKILL)
            process.wait(30)
        if self.admin_url:
            administer(self.admin_url, f"DROP DATABASE {self.database} WITH (FORCE)")

    def execute(self, statement):
        url = self.env["ALEMBIC_DATABASE_URL"]
        with closing(
            psycopg.connect(url) if url else sqlite3.connect(self.home / "alembic.sqlite3", 20)
        ) as connection:
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else None
            connection.commit()
        return rows

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        program = self.command if isinstance(self.command, list) else [self.command]
        command = [*program, *(json.dumps(one) if isinstance(one, dict) else str(one) for one in arguments)]
        self.processes.append(
            subprocess.Popen(command, env=self.env, cwd=self.home.parent, text=True, **options)
        )
        return self.processes[-1]

    def run(self, *arguments, stdin=""):
        process = self.start(*arguments, stdin=subprocess.PIPE)
        out, err = process.communicate(stdin, 120)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def __call__(self, *arguments, stdin=""):
        done = self.run(*arguments, "--json", stdin=stdin)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def serve(self, *arguments):
        return Server(self, arguments)


class Server:
    def __init__(self, installation, arguments):
        self.installation = installation
        self._log = installation.home.with_name(f"serve-{len(installation.processes)}.log")
        with self._log.open("w") as log:
            self.process = installation.start("serve", "--port", 0, *arguments, stdout=log, stderr=log)
        wait_for(lambda: "Alembic is at" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://[\d.]+:\d+", self.log)[0]
        assert httpx2.get(f"{self.url}/healthz", timeout=60).status_code == 200

    @property
    def log(self):
        return self._log.read_text()

    @property
    def setup_link(self):
        return next(iter(re.findall(r"http://\S+/join/\S+", self.log)), None)

    @property
    def worker(self):
        return wait_for(lambda: children_of(self.process.pid))[0]

    def api(self, role="admin"):
        name = f"{role}-{uuid.uuid4().hex[:6]}"
        self.installation("user", "add", name, "--role", role)
        headers = {"Authorization": f"Bearer {self.installation('token', 'create', name)['token']}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(30)


def finished(api, response):
    """The job that a 202 began, once it has ended."""
    assert response.status_code == 202, response.text

    def ended():
        job = api.get(f"/jobs/{response.json()['id']}").json()
        return job["state"] not in ("queued", "running") and job

    return wait_for(ended, 90)
