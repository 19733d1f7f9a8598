import json
import os
import subprocess

import pytest


class Repository:
    def __init__(self, top):
        self.top, self.commits = top, 0
        top.mkdir()
        self.git("init", "-q", "-b", "main")
        self.git("remote", "add", "origin", "https://github.com/acme/shop.git")

    def git(self, *arguments, author="Ana Lima"):
        at = f"2026-03-{self.commits + 1:02}T12:00:00Z"
        who = ("-c", f"user.name={author}", "-c", "user.email=a@example.com")
        environment = os.environ | {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
        subprocess.run(["git", "-C", self.top, *who, *arguments], env=environment, check=True)

    def commit(self, files, author="Ana Lima"):
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Write", author=author)
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.commits += 1
        return self.top


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository(tmp_path / "shop")
    monkeypatch.chdir(made.top)
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "laptop"))
    return made


@pytest.fixture
def distil(cli):
    """Answer the next request with one claim, and return the request."""

    def answer(text, quote, **when):
        request = cli("distill", "next", "--agent", "team")
        reply = {"records": [{"kind": "semantic", "text": text, "quotes": [quote], "when": when}]}
        cli(
            "distill",
            "submit",
            request["id"],
            "--agent",
            "team",
            "--model",
            "m",
            stdin=json.dumps(reply).encode(),
        )
        return request

    return answer
