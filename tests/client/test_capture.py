"""One sender at a time, which skips what hasn't changed and tells of what it can't send."""

import errno
import subprocess
from pathlib import Path

import pytest

from alembic_client import capture, sender
from alembic_client.laptop import read_failures
from alembic_client.remote import Unreachable
from tests.support.factories import as_bytes, claude_lines

SERVER = "http://127.0.0.1:9"


class Laptop:
    def __init__(self, transcript):
        self.transcript, self.started, self.sent = transcript, [], []
        self.outbox = capture.Outbox(SERVER, "claude")
        self.is_offline = False
        self.meanwhile = []

    def say(self, text, **more):
        with self.transcript.open("ab") as file:
            file.write(as_bytes(claude_lines(text, **more)))

    def stop(self):
        capture.capture_later(SERVER, "claude", str(self.transcript), "s1")

    def run_senders(self):
        while self.started:
            sender.main(*self.started.pop())

    def receive(self, transcript, server, space):
        if self.is_offline:
            raise Unreachable("It is down.")
        self.sent.append(transcript.read_text())
        while self.meanwhile:
            self.meanwhile.pop(0)()
        return {"files": [], "errors": 0}


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    monkeypatch.setenv("ALEMBIC_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("CLAUDE_PLUGIN_OPTION_PROJECTS", "garden")
    made = Laptop(tmp_path / "a.jsonl")
    monkeypatch.setattr(capture, "start_detached", lambda module, *arguments: made.started.append(arguments))
    monkeypatch.setattr(sender, "_import_to_server", made.receive)
    monkeypatch.setattr(sender, "SETTLING_SECONDS", 0)
    monkeypatch.setattr(sender.gc, "set_threshold", lambda number: None)
    made.say("First")
    return made


def test_stops_during_a_sending_start_no_process_and_are_sent_by_the_same_one(laptop):
    laptop.meanwhile = [lambda: laptop.say("Second"), *[laptop.stop] * 4]
    laptop.stop()

    sender.main(*laptop.started.pop())

    assert laptop.started == []
    assert ["Second" in text for text in laptop.sent] == [False, True]
    assert laptop.outbox.list_notes() == set()


def test_an_unchanged_transcript_is_not_sent_again(laptop):
    for _ in range(2):
        laptop.stop()
        laptop.run_senders()

    assert len(laptop.sent) == 1


def test_what_cannot_be_sent_is_logged_and_keeps_one_note(laptop):
    laptop.is_offline = True
    for _ in range(3):
        laptop.stop()
        laptop.run_senders()

    assert "It is down." in read_failures(60)[-1]
    assert len(laptop.outbox.list_notes()) == 1

    laptop.transcript.unlink()
    sender.main(SERVER, "claude")

    assert "has gone" in read_failures(60)[-1]
    assert laptop.outbox.list_notes() == set()


def test_a_full_disk_leaves_no_half_note_and_the_session_still_goes(laptop, monkeypatch):
    def fill_up(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)

    laptop.stop()
    laptop.run_senders()

    assert len(laptop.sent) == 1
    assert laptop.outbox.list_notes() == set()
    assert "No space left" in read_failures(60)[0]


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_session_that_later_enters_another_repository_is_sent_no_more(laptop, tmp_path, is_rewritten):
    subprocess.run(["git", "init", "-q", tmp_path / "diary"], check=True)
    laptop.stop()
    laptop.run_senders()
    if is_rewritten:
        laptop.transcript.unlink()
    laptop.say("Private " * 100, cwd=str(tmp_path / "diary"))

    laptop.stop()
    laptop.run_senders()

    assert len(laptop.sent) == 1
