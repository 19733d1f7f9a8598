"""What the benchmarks share. Each reports ratios within one run, since seconds depend on the machine."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ALEMBIC = str(Path(sys.executable).with_name("alembic"))
MODEL = os.environ.get("ALEMBIC_EMBEDDING_MODEL") or "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Measure:
    cpu: float
    peak_mb: float
    output: str
    wall: float


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder of our own, with the user's keys and data out of reach."""
    with tempfile.TemporaryDirectory(prefix="alembic-benchmark-") as folder:
        for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "ALEMBIC_"))]:
            del os.environ[name]
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(HOME=folder, ALEMBIC_HOME=f"{folder}/home", ALEMBIC_EMBEDDING_MODEL="off")
        yield Path(folder)


def measure(*command: object, home: Path | None = None, stdin: str = "") -> Measure:
    """The CPU time and peak memory of a command, with those of its children."""
    environment = os.environ | ({"ALEMBIC_HOME": str(home)} if home else {})
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(
            [str(part) for part in command], stdin=subprocess.PIPE, stdout=output, env=environment
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(stdin.encode())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            raise SystemExit(f"{command} failed")
        output.seek(0)
        return Measure(
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / 1000,
            output.read(100_000),
            time.monotonic() - started,
        )


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    cuts = statistics.quantiles(seconds, n=20, method="inclusive")
    return {"p50_ms": round(cuts[9] * 1000, 2), "p95_ms": round(cuts[18] * 1000, 2)}


def report(name: str, **figures: object) -> None:
    rounded = {key: round(value, 3) if isinstance(value, float) else value for key, value in figures.items()}
    print(f"{name}: {json.dumps(rounded)}", flush=True)


def start_django(database_url: str = "") -> None:
    import django

    os.environ.update(DJANGO_SETTINGS_MODULE="alembic_site.settings", ALEMBIC_DATABASE_URL=database_url)
    django.setup()
    from alembic_site.cli.options import prepare

    prepare()


def embed() -> None:
    """Turns recall by meaning on, and embeds what is stored."""
    from django.conf import settings

    from memory.search.embedding import embed_all

    settings.EMBEDDING_MODEL = MODEL
    embed_all()
