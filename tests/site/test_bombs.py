"""Small files that would take gigabytes or minutes to read are refused, under a cap on memory and on CPU time."""

import resource
import subprocess

from tests.support.factories import as_bytes, claude_lines, zipped
from tests.support.installation import COMMAND

START = as_bytes(claude_lines("Hello"))
DENSE = b'{"a":[' + b"{}," * 10_000_000 + b"{}]}\n"
FILES = {
    "blank.zip": (lambda: zipped({"a.jsonl": b"\n" * 60_000_000}), "more than 500 times its size"),
    "blank.jsonl": (lambda: START + b"\n" * 60_000_000, "next to nothing in them"),
    "empty.jsonl": (lambda: START + b'{"type":"progress"}\n' * 3_000_000, "next to nothing in them"),
    "dense.jsonl": (lambda: START + DENSE, "1,000,000 values"),
    "joined.jsonl": (lambda: START + b"{}" * 10_000_000, "1,000,000 values"),
    "conversations.json": (lambda: b'[{"mapping":{},"b":' + DENSE + b"}]", "1,000,000 values"),
}


def run_capped(installation, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = subprocess.run(
        [COMMAND, *arguments],
        env=installation.env,
        capture_output=True,
        text=True,
        preexec_fn=cap,
        check=False,
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout + done.stderr


def test_each_is_refused_by_name(installation, tmp_path):
    (folder := tmp_path / "files").mkdir()
    for name, (make, _) in FILES.items():
        (folder / name).write_bytes(make())

    told = run_capped(installation, "import", folder).splitlines()

    for name, (_, cause) in FILES.items():
        assert any(name in line and cause in line for line in told), (name, told)
    assert "1,000,000 values" in run_capped(installation, "import", "--docs", folder / "dense.jsonl")


def test_marks_inside_a_string_are_no_values(cli, tmp_path):
    [line] = claude_lines("Hello")
    (path := tmp_path / "a.jsonl").write_bytes(as_bytes([line | {"output": '1,"[{' * 1_000_000}]))

    assert cli("import", path)["turns"] == 1
