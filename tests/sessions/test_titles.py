"""Titles for sessions whose files give none."""

import pytest

from memory.models import Session
from tests.support.factories import claude_lines, write_files

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
LONG = "It has been slow for a week, and nobody on the team has found the time to look into why."


def load(cli, folder, prompt):
    cli("import", write_files(folder, {"a.jsonl": claude_lines(prompt, "Done.", session="s")}), "--write")
    return Session.objects.get()


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("ok, can you please move the ovens to gas?", "Move the ovens to gas"),
        ("could you look at https://git.example/acme/shop/pull/53/files today", "Look at shop#53 today"),
        ("Why does /home/bo/work/shop/till.py fail?", "Why does till.py fail?"),
        (
            f"I'd like to speed up the nightly export of the invoices. {LONG}",
            "Speed up the nightly export of the invoices",
        ),
        ("Okapi counts are wrong again", "Okapi counts are wrong again"),
        ("can you fix it", "can you fix it"),
    ],
)
def test_a_title_is_what_was_asked_for_and_is_erased_with_its_turn(cli, tmp_path, prompt, title):
    assert load(cli, tmp_path, prompt).title == title

    cli("memory", "erase", "import-s-0", "--agent", "team", "--reason", "Private.")

    assert Session.objects.get().title == "[erased]"


def test_a_title_has_no_secret(cli, tmp_path):
    title = load(cli, tmp_path, f"can you push the tag with {KEY}").title

    assert title.startswith("Push the tag with ")
    assert KEY[4:16] not in title
