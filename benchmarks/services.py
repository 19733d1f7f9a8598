"""A PostgreSQL and a Redis of our own, which a benchmark may restart."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Services:
    def __enter__(self) -> "Services":
        self._folder = Path(tempfile.mkdtemp(prefix="alembic-services-"))
        self._programs = max(
            Path("/usr/lib/postgresql").glob("*/bin"), default=Path(shutil.which("initdb") or ".").parent
        )
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._port, self._redis_port = free_port(), free_port()
        self.database_url = f"postgresql://alembic@127.0.0.1:{self._port}/postgres"
        self.redis_url = f"redis://127.0.0.1:{self._redis_port}/0"
        self._postgres("initdb", "-U", "alembic", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8")
        self._control("start")
        self._start_redis()
        return self

    def __exit__(self, *_: object) -> None:
        self._redis.kill()
        self._redis.wait()
        self._control("stop")
        shutil.rmtree(self._folder)

    def restart_postgresql(self) -> None:
        self._control("restart")

    def restart_redis(self) -> None:
        self._redis.kill()
        self._redis.wait()
        self._start_redis()

    def refuse_writes(self, refusing: bool) -> None:
        with psycopg.connect(
            self.database_url, autocommit=True, options="-c default_transaction_read_only=off"
        ) as admin:
            admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {'on' if refusing else 'off'}")
            admin.execute("SELECT pg_reload_conf()")

    def _control(self, action: str) -> None:
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._postgres(
            "pg_ctl", "-w", "-m", "immediate", "-l", str(self._folder / "log"), "-o", options, action
        )

    def _postgres(self, program: str, *arguments: str) -> None:
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def _start_redis(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._redis_port), "--save", ""]
        self._redis = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
